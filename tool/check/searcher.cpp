#include "check/searcher.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "check/blind_spots.hpp"
#include "check/gate.hpp"
#include "check/idle_steps.hpp"
#include "check/overlap.hpp"
#include "check/search.hpp"
#include "check/shorten.hpp"
#include "lab/offered_rows.hpp"
#include "lab/seal.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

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

std::vector<std::string> names_of(const Sessions& sessions, const std::vector<Action>& actions) {
  std::vector<std::string> names;
  names.reserve(actions.size());
  for (const auto [session, number] : actions) {
    names.push_back(number == 0 ? "setup" : sessions[session].steps.at(number - 1).name);
  }
  return names;
}

class Searcher {
 public:
  Searcher(Workspace& workspace, const CheckOptions& options, pg::Deadline deadline)
      : workspace_(workspace), options_(options), deadline_(deadline) {}

  SearchOutcome run(const Sessions& sessions, bool with_copies) {
    try {
      search_all(sessions, with_copies);
    } catch (const OutOfTime&) {
      workspace_.abandon_all();
      add_gap(
          fmt::format("The time limit passed after {} orders. Raise --timeout, or check fewer "
                      "transactions together.",
                      outcome_.orders_run));
    }
    return std::move(outcome_);
  }

 private:
  void search_all(const Sessions& sessions, bool with_copies) {
    const Cast cast = audition(sessions);
    if (cast.sessions.size() > 1) {
      search_with_overlaps(cast);
    }
    for (std::size_t index = 0; with_copies && index < cast.sessions.size() && !outcome_.finding;
         ++index) {
      search_with_overlaps(
          {.sessions = {cast.sessions[index], second_copy_of(cast.sessions[index])},
           .alone = {cast.alone[index], cast.alone[index]},
           .sources = {cast.sources[index], cast.sources[index]},
           .keys = cast.keys});
    }
    if (cast.sessions.size() == 1 && !with_copies) {
      add_gaps(blind_spots(workspace_, cast.sessions, cast.alone));
    }
    if (options_.expects_rows && !outcome_.finding) {
      IdleSteps::Verdict idle = idle_.judge(workspace_, cast);
      add_gaps(idle.gaps);
      outcome_.idle_steps = std::move(idle.steps);
    }
  }

  /// Runs each session alone, and keeps those that stay inside the database.
  Cast audition(const Sessions& sessions) {
    Cast cast;
    // A table that turns out to be written is saved too, which may move its rows.
    for (std::optional<std::size_t> tables; tables != workspace_.tables_in_play().size();) {
      tables = workspace_.tables_in_play().size();
      cast = {};
      for (std::size_t index = 0; index < sessions.size(); ++index) {
        if (auto footprints = footprints_of(sessions[index])) {
          cast.sessions.push_back(sessions[index]);
          cast.alone.push_back(std::move(*footprints));
          cast.sources.push_back(index);
        }
      }
    }
    workspace_.prepare();
    add_passing_keys(workspace_.stepper().control(), workspace_.catalog(), cast.keys, cast.alone);
    for (std::size_t index = 0; index < cast.alone.size(); ++index) {
      idle_.learn(cast.sources[index], cast.alone[index]);
    }
    return cast;
  }

  std::optional<std::vector<Footprint>> footprints_of(const SpecSession& session) {
    for (std::size_t action = 0; action <= session.steps.size(); ++action) {
      if (copies_to_host(block_of(session, action).sql)) {
        note_not_replayed(session, action, copy_to_host_reason);
        return std::nullopt;
      }
    }
    Run run = run_alone(workspace_, session, deadline_);
    if (run.failures.empty()) {
      return std::move(run.footprints.front());
    }
    const auto& [action, error, turns] = run.failures.front();
    if (!is_stopped_by_seal(error)) {
      throw error_in(block_of(session, action.number), session.name + " fails even by itself",
                     error);
    }
    note_not_replayed(session, action.number, error.message);
    return std::nullopt;
  }

  void search_with_overlaps(const Cast& cast) {
    add_gaps(blind_spots(workspace_, cast.sessions, cast.alone));
    const Dependence dependence = search(cast);
    if (outcome_.finding) {
      return;
    }
    const Overlaps overlaps = find_overlaps(cast.sessions, cast.alone, dependence);
    for (const Lock& lock : overlaps.gates) {
      search_behind_gate(cast, lock);
      if (outcome_.finding) {
        return;
      }
    }
    if (!overlaps.certain.empty()) {
      add_gap(fmt::format(
          "Steps {} lock the same things in different orders, but could not be made to overlap.",
          fmt::join(names_of(cast.sessions, overlaps.certain), " and ")));
    }
    for (const std::string& table : overlaps.unsearched) {
      add_gap(fmt::format(
          "Overlaps of single statements in {} were not searched: they write under an exclusion "
          "constraint, remove keys that they wrote, or lock rows that the starting state lacks.",
          table));
    }
    if (overlaps.gave_up) {
      add_gap(
          "Single statements take too many locks for all their overlaps to be tried. Use less "
          "data.");
    }
  }

  void search_behind_gate(const Cast& cast, const Lock& lock) {
    for (const SpecSession& gate : gates_before(workspace_, lock)) {
      Run alone = run_alone(workspace_, gate, deadline_);
      if (!alone.failures.empty()) {
        continue;
      }
      Cast gated = cast;
      gated.sessions.push_back(gate);
      gated.alone.push_back(std::move(alone.footprints.front()));
      const int searches = lock.kind == Lock::Kind::unique_key ? searches_behind_a_key_gate : 1;
      for (int repeat = 0; repeat < searches && !outcome_.finding; ++repeat) {
        search(gated);
      }
      return;
    }
    add_gap(fmt::format("Statements that contend in {} could not be made to overlap there.",
                        lock.table));
  }

  Dependence search(const Cast& cast) {
    Dependence dependence{cast.sessions, workspace_.default_isolation()};
    for (std::size_t session = 0; session < cast.sessions.size(); ++session) {
      dependence.learn(session, cast.alone[session]);
    }
    const std::optional<Finding>& finding = outcome_.finding;
    Search walk{workspace_, cast, dependence, deadline_, options_.prunes};
    const bool settles_for_first = cast.has_gate() || !options_.seeks_shortest;
    for (int spare_runs = settles_for_first ? 1 : runs_for_a_shorter_order; spare_runs > 0;
         spare_runs -= finding ? 1 : 0) {
      std::optional<Run> run = walk.next_run();
      if (!run) {
        break;
      }
      note_run(cast, *run);
      if (run->deadlock && may_be_shorter(*run) && is_users_own(cast, *run)) {
        consider({cast, std::move(*run)});
      }
      if (finding && finding->run.schedule.size() <= fewest_possible_steps) {
        break;
      }
    }
    if (walk.lost_a_race() && !cast.has_gate()) {
      add_gap(
          "Some orders depend on which of several waiters the server wakes first, and did not come "
          "again.");
    }
    return dependence;
  }

  bool is_users_own(const Cast& cast, const Run& run) {
    return !cast.has_gate() || gate_only_delayed(workspace_, cast.sessions, cast.alone, run);
  }

  /// Shortening never drops the steps of the sessions in the cycle.
  [[nodiscard]] bool may_be_shorter(const Run& run) const {
    const auto is_party = [&](std::size_t session) {
      return std::ranges::count(run.cycle, session) > 0;
    };
    return !outcome_.finding ||
           (!run.cycle.empty() && std::ranges::count_if(run.schedule, is_party) <
                                      std::ssize(outcome_.finding->run.schedule));
  }

  void consider(Finding candidate) {
    if (!outcome_.finding) {
      outcome_.finding = candidate;  // so that it stands even if time runs out below
    }
    shorten(workspace_, candidate.cast.sessions, {.deadline = deadline_}, candidate.run);
    if (candidate.run.schedule.size() <= outcome_.finding->run.schedule.size() &&
        is_users_own(candidate.cast, candidate.run)) {
      outcome_.finding = std::move(candidate);
    }
  }

  void note_run(const Cast& cast, const Run& run) {
    ++outcome_.orders_run;
    if (options_.on_progress) {
      options_.on_progress(outcome_.orders_run);
    }
    if (cast.has_gate()) {
      return;
    }
    for (std::size_t session = 0; session < cast.sources.size(); ++session) {
      idle_.learn(cast.sources[session], run.footprints[session]);
    }
    for (const Run::Failure& failure : run.failures) {
      note_error(cast.sessions, run.schedule, failure);
    }
  }

  void note_error(const Sessions& sessions, const Schedule& schedule, const Run::Failure& failure) {
    const auto& [action, error, turns] = failure;
    const SpecSession& session = sessions[action.session];
    if (is_stopped_by_seal(error)) {
      note_not_replayed(session, action.number, "in some orders " + error.message);
      return;
    }
    const std::string origin = block_of(session, action.number).origin();
    // 25P02 only echoes an earlier error.
    if (error.sqlstate == "25P02" || !errors_seen_.insert(error.sqlstate + origin).second) {
      return;
    }
    std::vector<Action> order;
    order.reserve(turns);
    std::vector<std::size_t> taken(sessions.size());
    for (std::size_t turn = 0; turn < turns; ++turn) {
      order.push_back({schedule[turn], ++taken[schedule[turn]]});
    }
    outcome_.other_errors.push_back({error.sqlstate, error.message, session.name,
                                     names_of(sessions, {action}).front(), origin,
                                     names_of(sessions, order)});
  }

  void note_not_replayed(const SpecSession& session, std::size_t action, std::string_view why) {
    const std::string origin = block_of(session, action).origin();
    add_gap(fmt::format("{} was not replayed, because {}{}.", session.name, why,
                        origin.empty() ? "" : " (" + origin + ')'));
  }

  void add_gap(const std::string& gap) {
    if (std::ranges::count(outcome_.gaps, gap) == 0) {
      outcome_.gaps.push_back(gap);
    }
  }

  void add_gaps(const std::vector<std::string>& gaps) {
    for (const std::string& gap : gaps) {
      add_gap(gap);
    }
  }

  Workspace& workspace_;
  const CheckOptions& options_;
  pg::Deadline deadline_;
  SearchOutcome outcome_;
  IdleSteps idle_;
  std::set<std::string> errors_seen_;
};

}  // namespace

SearchOutcome search_for_deadlock(Workspace& workspace, const Sessions& sessions, bool with_copies,
                                  const CheckOptions& options, pg::Deadline deadline) {
  return Searcher{workspace, options, deadline}.run(sessions, with_copies);
}

}  // namespace unknot::tool
