#include "check/blind_spots.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "report/wording.hpp"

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
                             return workspace.relations().by_name(table)->is_unlogged;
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

}  // namespace

std::vector<std::string> blind_spots(Workspace& workspace, const Sessions& sessions,
                                     const std::vector<std::vector<Footprint>>& alone) {
  std::vector<std::string> juggling;
  std::vector<std::string> upgrading;
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    std::size_t action = 0;
    for (const SpecStep& step : sessions[session].steps) {
      const HiddenWork& hidden = workspace.functions().hidden_in(step.block.sql);
      ++action;
      if (hidden.frees_several_advisory_locks) {
        juggling.push_back(step.name);
      }
      if (hidden.catches_errors && upgrades_a_lock(alone[session], action)) {
        upgrading.push_back(step.name);
      }
    }
  }

  std::vector<std::string> gaps;
  if (const auto gap = unseen_rows(workspace, alone)) {
    gaps.push_back(*gap);
  }
  if (!juggling.empty()) {
    gaps.push_back(fmt::format(
        "Advisory locks that are taken and freed within one statement cannot be seen, as in {}. "
        "Use pg_advisory_xact_lock for the check.",
        listed(juggling)));
  }
  if (!upgrading.empty()) {
    gaps.push_back(fmt::format(
        "A deadlock over a lock upgrade leaves no trace if a handler catches it, as it may in {}. "
        "Take the EXCEPTION clause out for the check.",
        listed(upgrading)));
  }
  return gaps;
}

}  // namespace unknot::tool
