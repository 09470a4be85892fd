#include "check/check.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/blind_spots.hpp"
#include "check/overlap.hpp"
#include "check/reproduction.hpp"
#include "check/search.hpp"
#include "check/shorten.hpp"
#include "report/wording.hpp"

namespace unknot::tool {
namespace {

using std::chrono::milliseconds;
using FootprintsBySession = std::vector<std::vector<Footprint>>;

// After the first deadlock, the search goes on this long for one with fewer steps.
constexpr int runs_for_a_shorter_order = 30;
constexpr std::size_t fewest_possible_steps = 3;
// Two waiters for a key both wake when the gate opens, and only one outcome may deadlock.
constexpr int searches_behind_a_key_gate = 4;

SpecSession second_copy_of(SpecSession session) {
  session.name += "_copy";
  for (SpecStep& step : session.steps) {
    step.name += "_copy";
  }
  return session;
}

class Checker {
 public:
  Checker(const CheckInput& input, const CheckOptions& options)
      : input_(input),
        options_(options),
        deadline_(pg::Clock::now() + options.time_limit),
        workspace_(options.server, options.template_name, input.spec,
                   std::max<std::size_t>(input.spec.sessions.size(), 2) + 1) {}

  CheckOutcome run() {
    bool has_time = true;
    try {
      search_all();
    } catch (const OutOfTime&) {
      has_time = false;
      workspace_.abandon(workspace_.stepper().size(), {.committed = true, .changed_schema = true});
    }
    if (finding_) {
      return report_finding();
    }
    if (!has_time) {
      result_.gaps.push_back(
          fmt::format("The time limit passed after {} orders. Raise --timeout, or check fewer "
                      "transactions together.",
                      result_.orders_run));
    }
    result_.verdict =
        result_.gaps.empty() ? CheckResult::Verdict::none : CheckResult::Verdict::incomplete;
    result_.coverage = coverage();
    return {.result = result_};
  }

 private:
  void search_all() {
    const Sessions& sessions = input_.spec.sessions;
    FootprintsBySession alone;
    for (const SpecSession& session : sessions) {
      alone.push_back(run_alone(session));
    }
    result_.gaps = blind_spots(workspace_, sessions, alone);
    if (sessions.size() > 1) {
      search_with_overlaps(sessions, alone);
    }
    for (std::size_t index = 0; input_.with_copies && index < sessions.size() && !finding_;
         ++index) {
      search_with_overlaps({sessions[index], second_copy_of(sessions[index])},
                           {alone[index], alone[index]});
    }
  }

  /// Empty for a gate that fails.
  std::vector<Footprint> run_alone(const SpecSession& session, bool is_users = true) {
    Tables every_table;
    for (const auto& [oid, relation] : workspace_.relations().all()) {
      every_table.insert(relation.name);
    }
    Run run = run_schedule(
        workspace_, {session}, Schedule(session.steps.size(), 0),
        {.deadline = deadline_, .shared_tables = every_table, .reads_keys = true, .peeks = true});
    if (run.deadlock) {
      run.failures.push_back(*run.deadlock);
    }
    if (is_users && !run.failures.empty()) {
      const Run::Failure& first = run.failures.front();
      throw error_in(block_of(session, first.action.number), session.name + " fails even by itself",
                     first.error);
    }
    return run.failures.empty() ? std::move(run.footprints.front()) : std::vector<Footprint>{};
  }

  void search_with_overlaps(const Sessions& sessions, const FootprintsBySession& alone) {
    const Dependence dependence = search(sessions, alone, false);
    if (finding_) {
      return;
    }
    const Overlaps overlaps = find_overlaps(sessions, alone, dependence);
    for (const Lock& lock : overlaps.gates) {
      Sessions gated = sessions;
      FootprintsBySession gated_alone = alone;
      gated.push_back(make_gate(workspace_, lock));
      gated_alone.push_back(run_alone(gated.back(), false));
      if (gated_alone.back().empty()) {
        continue;
      }
      const int searches = lock.kind == Lock::Kind::unique_key ? searches_behind_a_key_gate : 1;
      for (int repeat = 0; repeat < searches && !finding_; ++repeat) {
        search(gated, gated_alone, true);
      }
      if (finding_) {
        return;
      }
    }
    if (!overlaps.certain.empty()) {
      result_.gaps.push_back(fmt::format(
          "Steps {} lock the same things in different orders, but could not be made to overlap.",
          fmt::join(names_of(sessions, overlaps.certain), " and ")));
    }
    for (const std::string& table : overlaps.unsearched) {
      const std::string gap = fmt::format(
          "Overlaps of single statements in {} were not searched: they write under an exclusion "
          "constraint, or lock rows that the starting state lacks.",
          table);
      if (std::ranges::count(result_.gaps, gap) == 0) {
        result_.gaps.push_back(gap);
      }
    }
    if (overlaps.gave_up) {
      result_.gaps.emplace_back(
          "Single statements take too many locks for all their overlaps to be tried. Use less "
          "data.");
    }
  }

  Dependence search(const Sessions& sessions, const FootprintsBySession& alone, bool is_gated) {
    Dependence dependence{sessions, workspace_.default_isolation()};
    for (std::size_t session = 0; session < sessions.size(); ++session) {
      dependence.learn(session, alone[session]);
    }
    Search walk{workspace_, sessions, dependence, deadline_, options_.prunes};
    for (int spare_runs = is_gated || !options_.seeks_shortest ? 1 : runs_for_a_shorter_order;
         spare_runs > 0; spare_runs -= finding_ ? 1 : 0) {
      std::optional<Run> run = walk.next_run();
      if (!run) {
        break;
      }
      ++result_.orders_run;
      if (options_.on_progress) {
        options_.on_progress(result_.orders_run);
      }
      if (!is_gated) {
        note_errors(sessions, *run);
      }
      if (run->deadlock && may_be_shorter(*run)) {
        consider({sessions, is_gated, alone, std::move(*run)});
      }
      if (finding_ && finding_->run.schedule.size() <= fewest_possible_steps) {
        break;
      }
    }
    if (walk.lost_a_race() && !is_gated) {
      result_.gaps.emplace_back(
          "Some orders depend on which of several waiters the server wakes first, and did not come "
          "again.");
    }
    return dependence;
  }

  /// Shortening never drops the steps of the sessions in the cycle.
  [[nodiscard]] bool may_be_shorter(const Run& run) const {
    const auto is_party = [&](std::size_t session) {
      return std::ranges::count(run.cycle, session) > 0;
    };
    return !finding_ || (!run.cycle.empty() && std::ranges::count_if(run.schedule, is_party) <
                                                   std::ssize(finding_->run.schedule));
  }

  void consider(Finding candidate) {
    if (!finding_) {
      finding_ = candidate;  // so that it stands even if time runs out below
    }
    shorten(workspace_, candidate.sessions, {.deadline = deadline_}, candidate.run);
    if (candidate.run.schedule.size() <= finding_->run.schedule.size()) {
      finding_ = std::move(candidate);
    }
  }

  void note_errors(const Sessions& sessions, const Run& run) {
    for (const auto& [action, error, turns] : run.failures) {
      const SpecSession& session = sessions[action.session];
      const std::string step = names_of(sessions, {action}).front();
      const std::string origin = block_of(session, action.number).origin();
      // 25P02 only echoes an earlier error.
      if (error.sqlstate == "25P02" || !errors_seen_.insert(error.sqlstate + origin).second) {
        continue;
      }
      std::vector<Action> order;
      order.reserve(turns);
      std::vector<std::size_t> taken(sessions.size());
      for (std::size_t turn = 0; turn < turns; ++turn) {
        order.push_back({run.schedule[turn], ++taken[run.schedule[turn]]});
      }
      result_.other_errors.push_back(
          {error.sqlstate, error.message, session.name, step, origin, names_of(sessions, order)});
    }
  }

  CheckOutcome report_finding() {
    // Once more, with time to look at the cycle before the server breaks it.
    Finding& finding = finding_.value();
    try {
      for (const int patience_ms : {30, 60, 120, 250, 500, 1000}) {
        const pg::Deadline timer_ends = pg::Clock::now() + milliseconds{patience_ms};
        Run slow =
            run_schedule(workspace_, finding.sessions, finding.run.schedule,
                         {.deadline = pg::Clock::now() + options_.time_limit + milliseconds{5000},
                          .reads_keys = true,
                          .deadlock_timeout = milliseconds{patience_ms}});
        if (slow.deadlock && (slow.cycle_was_seen || !pg::has_passed(timer_ends))) {
          finding.run = std::move(slow);
          break;
        }
      }
    } catch (const OutOfTime&) {
      workspace_.abandon(workspace_.stepper().size(), {.committed = true, .changed_schema = true});
    }
    result_.verdict = CheckResult::Verdict::deadlock;
    result_.gaps.clear();
    result_.deadlock = explain(workspace_, finding);
    result_.coverage =
        fmt::format("Ran {}. There may be other deadlocks, so check again after the fix.",
                    counted(result_.orders_run, "order"));
    return {.result = result_, .reproduction = make_reproduction(input_.spec, finding)};
  }

  [[nodiscard]] std::string coverage() const {
    std::size_t steps = 0;
    for (const SpecSession& session : input_.spec.sessions) {
      steps += session.steps.size();
    }
    return fmt::format("{} these statements ({}, {}{}) on this data, by running {}.",
                       result_.gaps.empty() ? "Covered" : "Partly covered",
                       counted(input_.spec.sessions.size(), "transaction"), counted(steps, "step"),
                       input_.with_copies ? ", each also against a copy of itself" : "",
                       counted(result_.orders_run, "order"));
  }

  static std::vector<std::string> names_of(const Sessions& sessions,
                                           const std::vector<Action>& actions) {
    std::vector<std::string> names;
    names.reserve(actions.size());
    for (const auto [session, number] : actions) {
      names.push_back(number == 0 ? "setup" : sessions[session].steps.at(number - 1).name);
    }
    return names;
  }

  const CheckInput& input_;
  const CheckOptions& options_;
  pg::Deadline deadline_;
  Workspace workspace_;
  CheckResult result_;
  std::set<std::string> errors_seen_;
  std::optional<Finding> finding_;
};

}  // namespace

CheckOutcome check(const CheckInput& input, const CheckOptions& options) {
  return Checker{input, options}.run();
}

}  // namespace unknot::tool
