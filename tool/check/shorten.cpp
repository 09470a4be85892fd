#include "check/shorten.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

/// Without the session's steps, or with only the last one gone.
Schedule without_steps_of(Schedule schedule, std::size_t session, bool all) {
  if (all) {
    std::erase(schedule, session);
  } else {
    schedule.erase(
        std::prev(std::ranges::find(schedule.rbegin(), schedule.rend(), session).base()));
  }
  return schedule;
}

}  // namespace

void shorten(Workspace& workspace, const Sessions& sessions, const ExecutionOptions& options,
             Run& run) {
  const auto try_without = [&](std::size_t session, bool all) {
    // The last step of a party to the cycle is the one that waits.
    const bool is_party = std::ranges::count(run.cycle, session) > 0;
    if (is_party || std::ranges::count(run.schedule, session) == 0) {
      return false;
    }
    Run shorter =
        run_schedule(workspace, sessions, without_steps_of(run.schedule, session, all), options);
    if (!shorter.deadlock) {
      return false;
    }
    run = std::move(shorter);
    return true;
  };
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    for (bool shrinks = !try_without(session, true); shrinks;) {
      shrinks = try_without(session, false);
    }
  }
}

}  // namespace unknot::tool
