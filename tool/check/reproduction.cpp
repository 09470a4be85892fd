#include "check/reproduction.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

std::string deadlock_timeout_sql(std::string_view timeout) {
  return fmt::format(
      "DO $$ BEGIN SET deadlock_timeout = '{}'; EXCEPTION WHEN insufficient_privilege THEN NULL; "
      "END $$;",
      timeout);
}

/// isolationtester hangs if it gives a step to a session that stays blocked. So the victim is fixed
/// beforehand, and the sessions end from there backwards round the cycle, each freeing the next.
std::vector<std::size_t> order_of_ending(const Run& run) {
  std::vector<std::size_t> order = run.cycle;
  std::ranges::reverse(order);
  const auto last_to_start =
      std::find_first_of(run.schedule.rbegin(), run.schedule.rend(), order.begin(), order.end());
  if (last_to_start != run.schedule.rend()) {
    std::ranges::rotate(order, std::ranges::find(order, *last_to_start));
  }
  for (const std::size_t session : run.schedule) {
    if (std::ranges::count(order, session) == 0) {
      order.push_back(session);
    }
  }
  return order;
}

}  // namespace

Spec make_reproduction(const Spec& input, const Finding& finding) {
  const Run& run = finding.run;
  const std::vector<std::size_t> ending = order_of_ending(run);
  Spec spec{.teardown = input.teardown};
  std::map<std::size_t, std::size_t> places;

  for (std::size_t index = 0; index < finding.cast.sessions.size(); ++index) {
    const auto turns = std::ranges::count(run.schedule, index);
    if (turns == 0) {
      continue;
    }
    places[index] = spec.sessions.size();
    SpecSession& session = spec.sessions.emplace_back(finding.cast.sessions[index]);
    session.steps.resize(static_cast<std::size_t>(turns));
    session.steps.push_back({session.steps.front().name + "_undo",
                             {.sql = "ROLLBACK; SELECT FROM pg_advisory_unlock_all();"}});
    // An error in the victim's transaction must not undo the setting.
    const std::string timeout = deadlock_timeout_sql(index == ending.front() ? "500ms" : "1min");
    session.setup = {.sql = "BEGIN; " + timeout + " COMMIT; " + block_of(session, 0).sql};
    session.teardown.reset();
  }

  Permutation& permutation = spec.permutations.emplace_back();
  std::map<std::size_t, std::size_t> taken;
  for (const auto& sessions : {run.schedule, ending}) {
    for (const std::size_t session : sessions) {
      permutation.push_back({.step = {places.at(session), taken[session]++}});
    }
  }
  return spec;
}

}  // namespace unknot::tool
