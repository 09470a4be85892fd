#include "check/blind_spots.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/contention.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

std::optional<std::string> unseen_rows(const Workspace& workspace,
                                       const std::vector<std::vector<Footprint>>& alone) {
  constexpr std::string_view unsearched =
      "Deadlocks between the rows of single statements were not searched";
  if (const auto& obstacle = workspace.wal_obstacle()) {
    return fmt::format("{}, because {}.", unsearched, *obstacle);
  }
  Tables unlogged;
  for (const auto& steps : alone) {
    for (const Footprint& step : steps) {
      std::ranges::copy_if(step.written, std::inserter(unlogged, unlogged.end()),
                           [&](const std::string& table) {
                             return workspace.catalog().by_name(table)->is_unlogged;
                           });
    }
  }
  if (unlogged.empty()) {
    return std::nullopt;
  }
  return fmt::format("{} in the unlogged table(s) {}. Make them logged for the check.", unsearched,
                     fmt::join(unlogged, ", "));
}

/// Whether the action asks for a table or advisory lock in a mode that conflicts with one it holds.
bool upgrades_a_lock(const std::vector<Footprint>& steps, std::size_t action) {
  for (const Lock& wanted : steps.at(action).locks) {
    for (std::size_t earlier = 0; earlier <= action && !wanted.is_ordered(); ++earlier) {
      if (std::ranges::any_of(steps[earlier].locks, [&](const Lock& held) {
            return held.mode != wanted.mode && held.conflicts_with(wanted) &&
                   !held.conflicts_with(held);
          })) {
        return true;
      }
    }
  }
  return false;
}

/// Whole steps are searched whatever they hide. What is lost is an overlap of two statements, and
/// only if the hidden locks could be part of it.
class HiddenOverlaps {
 public:
  HiddenOverlaps(Workspace& workspace, const Sessions& sessions,
                 const std::vector<std::vector<Footprint>>& alone)
      : workspace_(workspace), sessions_(sessions), alone_(alone), steps_(solo_steps(alone)) {}

  using Test = bool (HiddenOverlaps::*)(const SoloStep&, const SoloStep&) const;

  /// The steps for which the test holds with some step that they can overlap.
  [[nodiscard]] std::vector<std::string> steps_that(Test test) const {
    std::vector<std::string> names;
    for (const SoloStep& step : steps_) {
      const auto [session, number] = step.action();
      if (number > 0 && std::ranges::any_of(steps_, [&](const SoloStep& rival) {
            return (this->*test)(step, rival) && step.can_overlap(rival);
          })) {
        names.push_back(sessions_[session].steps.at(number - 1).name);
      }
    }
    return names;
  }

  [[nodiscard]] bool hide_advisory_locks(const SoloStep& step, const SoloStep& rival) const {
    return step.footprint().hides_locks && work_of(step).takes_advisory_lock &&
           work_of(rival).takes_advisory_lock && can_be_partway(rival);
  }

  [[nodiscard]] bool hide_table_locks(const SoloStep& step, const SoloStep& rival) const {
    if (!step.footprint().hides_locks) {
      return false;
    }
    const TableLock strongest = work_of(step).strongest_table_lock;
    const auto conflicts = [&](TableLock mode) {
      return detail::modes_of(strongest).conflicts_with(detail::modes_of(mode));
    };
    const bool contends =
        (rival.footprint().hides_locks && conflicts(work_of(rival).strongest_table_lock)) ||
        std::ranges::any_of(rival.footprint().locks, [&](const Lock& lock) {
          return lock.kind == Lock::Kind::table && conflicts(std::get<TableLock>(lock.mode));
        });
    // CONCURRENTLY waits for a statement's snapshot, which is as good as a first lock.
    return contends && (can_be_partway(rival) || work_of(step).words.contains("concurrently"));
  }

  [[nodiscard]] bool contend_in_catalog(const SoloStep& step, const SoloStep& rival) const {
    return step.footprint().changes_catalog && rival.footprint().changes_catalog &&
           work_of(step).defines_several_things && work_of(rival).defines_several_things;
  }

  [[nodiscard]] bool share_new_tables(const SoloStep& step, const SoloStep& rival) const {
    return step.footprint().rows_in_new_files > 1 && follows_new_table(step.action()) &&
           can_be_partway(rival) &&
           (rival.footprint().rows_in_new_files > 0 ||
            std::ranges::find_first_of(rival.footprint().written, step.footprint().read) !=
                rival.footprint().written.end());
  }

 private:
  [[nodiscard]] const HiddenWork& work_of(const SoloStep& step) const {
    const auto [session, number] = step.action();
    return workspace_.functions().hidden_in(block_of(sessions_[session], number).sql);
  }

  static bool can_be_partway(const SoloStep& step) {
    std::set<LockIdentity> things;
    for (const Lock& lock : step.footprint().locks) {
      things.insert(lock.identity());
    }
    return step.footprint().hides_locks || things.size() + step.footprint().rows_in_new_files > 1;
  }

  /// Until the transaction that made or emptied a table commits, nobody else can use it.
  [[nodiscard]] bool follows_new_table(Action action) const {
    bool changed_catalog = false;
    for (std::size_t earlier = 0; earlier < action.number; ++earlier) {
      const Footprint& step = alone_[action.session][earlier];
      changed_catalog = changed_catalog || step.changes_catalog;
      if (changed_catalog && step.commits) {
        return true;
      }
    }
    return false;
  }

  Workspace& workspace_;
  const Sessions& sessions_;
  const std::vector<std::vector<Footprint>>& alone_;
  std::vector<SoloStep> steps_;
};

std::vector<std::string> steps_with_caught_upgrades(
    Workspace& workspace, const Sessions& sessions,
    const std::vector<std::vector<Footprint>>& alone) {
  std::vector<std::string> names;
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    std::size_t action = 0;
    for (const SpecStep& step : sessions[session].steps) {
      ++action;
      if (workspace.functions().hidden_in(step.block.sql).catches_errors &&
          upgrades_a_lock(alone[session], action)) {
        names.push_back(step.name);
      }
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> blind_spots(Workspace& workspace, const Sessions& sessions,
                                     const std::vector<std::vector<Footprint>>& alone) {
  std::vector<std::string> gaps;
  if (const auto gap = unseen_rows(workspace, alone)) {
    gaps.push_back(*gap);
  }
  const auto add = [&](const std::vector<std::string>& steps, std::string_view what,
                       std::string_view next_step) {
    if (!steps.empty()) {
      gaps.push_back(fmt::format("{}, as in {}. {}", what, listed(steps), next_step));
    }
  };
  const HiddenOverlaps hidden{workspace, sessions, alone};
  add(hidden.steps_that(&HiddenOverlaps::hide_advisory_locks),
      "Advisory locks that are taken and freed within one step cannot be seen",
      "For the check, take and free them in steps of their own, outside any EXCEPTION block.");
  add(hidden.steps_that(&HiddenOverlaps::hide_table_locks),
      "Table locks cannot be seen where a step commits partway or undoes part of its work",
      "For the check, give each statement a step of its own, and leave out EXCEPTION clauses and "
      "CONCURRENTLY.");
  add(hidden.steps_that(&HiddenOverlaps::contend_in_catalog),
      "The order in which one step changes several definitions cannot be seen",
      "For the check, give each statement a step of its own.");
  add(hidden.steps_that(&HiddenOverlaps::share_new_tables),
      "Rows cannot be followed in a table that an earlier transaction creates or truncates",
      "Do that in the schema instead.");
  add(steps_with_caught_upgrades(workspace, sessions, alone),
      "A deadlock over a lock upgrade leaves no trace if a handler catches it",
      "Take the EXCEPTION clause out for the check.");
  return gaps;
}

}  // namespace unknot::tool
