#include "predict/predict.hpp"

#include <algorithm>
#include <list>

#include <fmt/core.h>

#include "predict/confirm.hpp"
#include "predict/describe.hpp"
#include "predict/specimens.hpp"
#include "report/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t candidates_per_group = 5;

struct Candidate {
  Cycle cycle;
  std::vector<Trial> trials;  // those that are left
  std::string obstacle{};
};

/// The cycles among one set of shapes make at most one finding.
struct Group {
  std::list<Candidate> open{};
  std::optional<Candidate> unreplayed{};
  std::optional<RecordFinding> replayed{};
  std::vector<std::string> signatures{};
};

std::vector<std::string> signatures_of(const Cycle& cycle) {
  std::vector<std::string> signatures;
  std::ranges::transform(cycle.parties, std::back_inserter(signatures), party_signature);
  return signatures;
}

class Predictor {
 public:
  Predictor(const Recording& recording, const PredictOptions& options)
      : recording_(recording),
        options_(options),
        inliner_(options.server),
        rewind_(options.server, recording, inliner_),
        specimens_(recording) {}

  Prediction run() {
    RecordResult& result = prediction_.result;
    result = {.transactions = recording_.transactions,
              .ignored = recording_.ignored,
              .shapes = recording_.runs_by_shape.size(),
              .tables = {recording_.tables.begin(), recording_.tables.end()},
              .gaps = {recording_.gaps.begin(), recording_.gaps.end()},
              .is_unfinished = recording_.is_unfinished};
    propose();
    while (judge_next_trials()) {
    }
    collect_findings();
    const std::vector<const Specimen*> best = specimens_.best();
    for (const Cycle& cycle : find_scaffolding_cycles(best)) {
      result.scaffolding.push_back(describe(cycle, recording_, inliner_));
      result.scaffolding.back().basis =
          "It is a test's set-up or clean-up, so it was not replayed.";
    }
    if (options_.declared_order) {
      result.breaches = find_breaches(best, *options_.declared_order, recording_, inliner_);
    }
    prediction_.fitted_order = fit_order(best);
    return std::move(prediction_);
  }

 private:
  void propose() {
    const Cycles on_same_rows = find_cycles(specimens_.as_recorded(), Naming::as_seen);
    std::set<std::size_t> suspect_shapes;
    for (const auto& cycles :
         {on_same_rows.found, find_cycles(specimens_.best(), Naming::from_lowest).found}) {
      for (const Cycle& cycle : cycles) {
        std::ranges::copy(cycle.shapes(), std::inserter(suspect_shapes, suspect_shapes.end()));
      }
    }
    options_.on_progress("looking at " + counted(recording_.variants.size(), "kind") +
                         " of transaction");
    std::ranges::move(
        specimens_.survey_all(rewind_, suspect_shapes, deadline_ - (options_.time_limit / 2)),
        std::back_inserter(prediction_.result.gaps));

    add(find_cycles(specimens_.as_surveyed(), Naming::as_seen));
    add(on_same_rows);
    add(find_cycles(specimens_.best(), Naming::from_lowest));
    add(find_cycles(specimens_.best(), Naming::from_highest));

    // These rest on more guesswork, so they only speak where nothing else does.
    Cycles varied = find_cycles(specimens_.with_variations(), Naming::from_lowest, 2);
    std::erase_if(varied.found,
                  [&](const Cycle& cycle) { return groups_.contains(cycle.shapes()); });
    add(varied);
  }

  void add(const Cycles& cycles) {
    if (cycles.gave_up && !std::exchange(gave_up_, true)) {
      prediction_.result.is_unfinished = true;
      prediction_.result.gaps.emplace_back(
          "There were too many ways to form a cycle for all to be tried. Fix what was found, or "
          "record less at a time.");
    }
    for (const Cycle& cycle : cycles.found) {
      if (Group& group = groups_[cycle.shapes()]; group.open.size() < candidates_per_group) {
        group.open.push_back({cycle, trials_for(cycle)});
      }
    }
  }

  /// One trial for each group that is undecided, in the order of their states.
  bool judge_next_trials() {
    std::vector<Group*> round;
    for (auto& [shapes, group] : groups_) {
      if (!group.open.empty()) {
        round.push_back(&group);
      }
    }
    std::ranges::stable_sort(round, {}, [](const Group* group) {
      const Candidate& next = group->open.front();
      return next.cycle.parties[next.trials.front().host].specimen->state.place();
    });
    for (Group* group : round) {
      options_.on_progress(fmt::format("replaying {} ({} so far)",
                                       counted(groups_.size(), "suspected deadlock"),
                                       counted(trials_made_++, "trial")));
      judge(*group);
    }
    return !round.empty();
  }

  void judge(Group& group) {
    Candidate& candidate = group.open.front();
    const Trial trial = candidate.trials.front();
    candidate.trials.erase(candidate.trials.begin());
    try {
      if (confirmed_ids_.contains(stable_id(signatures_of(candidate.cycle)))) {
        group = {};  // the same statements, within other transactions
        return;
      }
      CheckOutcome outcome = try_cycle(
          rewind_, candidate.cycle, trial,
          {options_.server, &specimens_.key_orders(), deadline_, options_.wants_reproductions});
      if (outcome.result.deadlock) {
        confirm(group, trial, std::move(outcome));
      } else {
        group.open.pop_front();
      }
    } catch (const Error& error) {
      candidate.obstacle = candidate.obstacle.empty() ? error.message() : candidate.obstacle;
      if (candidate.trials.empty()) {
        group.unreplayed = group.unreplayed.value_or(candidate);
        group.open.pop_front();
      }
    }
  }

  void confirm(Group& group, Trial trial, CheckOutcome outcome) {
    const Cycle cycle = group.open.front().cycle;
    RecordFinding finding = describe(cycle, recording_, inliner_);
    finding.confidence = cycle.is_doubtful() ? Confidence::possible : Confidence::confirmed;
    finding.deadlock = std::move(*outcome.result.deadlock);
    finding.basis =
        trial.transplants
            ? fmt::format(
                  "Replayed on a scratch copy, rewritten to share the rows of {}, it raised 40P01.",
                  party_name(trial.host))
            : "Replayed on a scratch copy, it raised 40P01.";
    if (trial.eases) {
      finding.basis += " The copy was given the others' rows, and lost its CHECK constraints.";
    }
    finding.basis += remarks_on(cycle);
    if (finding.confidence == Confidence::confirmed) {
      confirmed_ids_.insert(finding.id);
      if (outcome.reproduction) {
        prediction_.reproductions[finding.id] = std::move(*outcome.reproduction);
      } else {
        finding.basis += " It cannot be saved: " + outcome.result.gaps.at(0);
      }
    }
    group = {.replayed = std::move(finding), .signatures = signatures_of(cycle)};
  }

  void collect_findings() {
    std::vector<std::pair<RecordFinding, std::vector<std::string>>> all;
    for (auto& [shapes, group] : groups_) {
      if (group.replayed) {
        all.emplace_back(std::move(*group.replayed), group.signatures);
      } else if (group.unreplayed) {
        const Cycle& cycle = group.unreplayed->cycle;
        RecordFinding finding = describe(cycle, recording_, inliner_);
        finding.basis = fmt::format("The cycle is on {} rows. It was not confirmed, because {}.",
                                    cycle.naming == Naming::as_seen ? "the same" : "different",
                                    group.unreplayed->obstacle) +
                        remarks_on(cycle);
        all.emplace_back(std::move(finding), signatures_of(cycle));
      }
    }
    std::ranges::sort(all, {}, [](const auto& entry) {
      const auto& [finding, signatures] = entry;
      const std::size_t distinct =
          std::set<std::string>{signatures.begin(), signatures.end()}.size();
      return std::tuple{finding.involves_ddl, finding.confidence, distinct, finding.id};
    });
    // A cycle made only of parts that earlier findings show adds nothing to fix.
    std::set<std::string> shown;
    for (auto& [finding, signatures] : all) {
      const std::size_t before = shown.size();
      shown.insert(signatures.begin(), signatures.end());
      if (shown.size() > before) {
        prediction_.result.findings.push_back(std::move(finding));
      }
    }
  }

  const Recording& recording_;
  const PredictOptions& options_;
  pg::Deadline deadline_ = pg::Clock::now() + options_.time_limit;
  Inliner inliner_;
  Rewind rewind_;
  Specimens specimens_;
  std::map<std::vector<std::size_t>, Group> groups_;
  std::set<std::string> confirmed_ids_;
  std::size_t trials_made_ = 0;
  bool gave_up_ = false;
  Prediction prediction_;
};

}  // namespace

Prediction predict(const Recording& recording, const PredictOptions& options) {
  return Predictor{recording, options}.run();
}

}  // namespace unknot::tool
