#include "confirm/checked_races.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "check/workspace.hpp"
#include "confirm/race_track.hpp"
#include "confirm/replies.hpp"
#include "race/damage.hpp"
#include "race/fixes.hpp"
#include "sql/statement_kind.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

/// One step for each statement. Sent together, they would be one transaction.
void add_block(const std::string& name, const SqlBlock& block, Racer& racer) {
  const std::vector<std::string_view> statements = split_statements(scan_sql(block.sql).tokens);
  const bool is_in_block = !racer.steps.empty() && racer.block_of(racer.steps.size() - 1) &&
                           racer.steps.back().form->kind != SqlForm::Kind::commit &&
                           racer.steps.back().form->kind != SqlForm::Kind::rollback;
  const bool needs_block =
      statements.size() > 1 && !is_in_block &&
      std::ranges::none_of(statements_in(block.sql), &StatementWords::controls_transaction);
  if (needs_block) {
    racer.steps.push_back(step_for(name + "_begins", "BEGIN"));
  }
  std::size_t number = 0;
  for (const std::string_view sql : statements) {
    RaceStep step = step_for(statements.size() > 1 ? fmt::format("{}_{}", name, ++number) : name,
                             std::string{sql});
    const auto line = static_cast<std::size_t>(std::count(block.sql.data(), sql.data(), '\n'));
    if (!block.file.empty()) {
      step.site.stack = {std::make_shared<CodeLine>(CodeLine{block.file, block.line + line})};
    }
    racer.keeps_snapshot =
        racer.keeps_snapshot || (step.form->is_control() && raises_isolation(step.sql));
    racer.steps.push_back(std::move(step));
  }
  if (needs_block) {
    racer.steps.push_back(step_for(name + "_ends", "COMMIT"));
  }
}

Racer racer_of(const SpecSession& session, const RaceTrack& track, const Workspace& workspace) {
  Racer racer{.name = session.name,
              .keeps_snapshot = workspace.default_isolation() != "read committed"};
  add_block(session.name + "_setup", session.setup.value_or(SqlBlock{}), racer);
  for (const SpecStep& step : session.steps) {
    add_block(step.name, step.block, racer);
  }
  add_block(session.name + "_teardown", session.teardown.value_or(SqlBlock{}), racer);
  track.prepare(racer, false);
  return racer;
}

class RaceChecker {
 public:
  RaceChecker(const CheckInput& input, const CheckOptions& options, CheckOutcome& outcome,
              Thoroughness thoroughness)
      : input_(input),
        options_(options),
        outcome_(outcome),
        thoroughness_(thoroughness),
        workspace_(options.server, options.template_name, input.spec, 2) {}

  void run() {
    if (const auto& obstacle = workspace_.wal_obstacle()) {
      note_gap("", "changes to rows cannot be seen: " + *obstacle);
      return;
    }
    Connection& control = workspace_.stepper().control();
    Connection keeper{workspace_.conninfo()};
    const Catalog catalog = read_catalog(control, CatalogDepth::columns);
    RaceTrack track{{workspace_.stepper(), keeper, control, catalog, deadline_}};
    try {
      race_all(track);
    } catch (const DeadlinePassed&) {
      outcome_.result.gaps.emplace_back(
          "The time ran out before all orders were searched for races. Raise --timeout.");
      workspace_.abandon_all();
    } catch (const Unreplayable& error) {
      note_gap(" to the end", error.message());
    }
    outcome_.result.coverage += fmt::format(" Looked for races in {} of {}.",
                                            counted(orders_, "order"), counted(pairs_, "pair"));
  }

 private:
  void note_gap(std::string_view where, std::string_view why) {
    outcome_.result.gaps.push_back(
        fmt::format("Races were not looked for{}, because {}.", where, why));
  }

  void race_all(RaceTrack& track) {
    std::vector<Racer> racers;
    for (const SpecSession& session : input_.spec.sessions) {
      Racer racer = racer_of(session, track, workspace_);
      if (const auto obstacle = track.obstacle_to(racer)) {
        note_gap(" with " + session.name, *obstacle);
      } else if (racer.last_write()) {
        racers.push_back(std::move(racer));
      }
    }
    // Two that differ make the clearer report, so copies come last.
    for (std::size_t first = 0; first < racers.size(); ++first) {
      for (std::size_t second = first + 1; second < racers.size(); ++second) {
        race(track, {&racers[first], &racers[second]});
      }
    }
    for (std::size_t first = 0; input_.with_copies && first < racers.size(); ++first) {
      race(track, {&racers[first], &racers[first]});
    }
  }

  void race(RaceTrack& track, const Pairing& racers) {
    const Contest contest{track, racers, thoroughness_};
    ++pairs_;
    orders_ += contest.orders_run();
    if (options_.on_progress) {
      options_.on_progress(outcome_.result.orders_run + orders_);
    }
    if (contest.obstacle()) {
      note_gap(fmt::format(" between {} and {}", racers[0]->name, racers[1]->name),
               *contest.obstacle());
    }
    if (!contest.upset()) {
      return;
    }
    for (const auto& [lane, sign] : causes_of(*contest.upset())) {
      Race* race = keep_if_surer(race_of(contest, lane, sign), *outcome_.result.races);
      if (race == nullptr) {
        continue;
      }
      race->fails_run = race->confidence == Confidence::confirmed;
      if (race->fails_run && !outcome_.reproduction) {
        outcome_.reproduction = spec_of(contest, sign);
        outcome_.reproduction->setup = workspace_.setup_as_run();
        outcome_.reproduction->teardown = input_.spec.teardown;
      }
      if (options_.fix_time_limit.count() > 0) {
        race->fixes = fixes_for(track, contest, lane, sign, [](const auto&...) { return false; });
      }
    }
  }

  const CheckInput& input_;
  const CheckOptions& options_;
  CheckOutcome& outcome_;
  Thoroughness thoroughness_;
  pg::Deadline deadline_ = pg::Clock::now() + options_.time_limit;
  Workspace workspace_;
  std::size_t pairs_ = 0;
  std::size_t orders_ = 0;
};

}  // namespace

void add_races(const CheckInput& input, const CheckOptions& options, CheckOutcome& outcome,
               Thoroughness thoroughness) {
  CheckResult& result = outcome.result;
  result.races.emplace();
  RaceChecker{input, options, outcome, thoroughness}.run();
  sort_races(*result.races);
  if (result.verdict == CheckResult::Verdict::none && !result.gaps.empty()) {
    result.verdict = CheckResult::Verdict::incomplete;
  }
}

}  // namespace unknot::tool
