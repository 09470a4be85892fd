#include "replay/patience.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::chrono::microseconds first_question{400};
constexpr std::chrono::microseconds isolationtester_interval{10'000};

constexpr std::string_view has_default_timeout_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_settings WHERE setting <> '0' AND name IN (
    'lock_timeout', 'statement_timeout', 'transaction_timeout', 'idle_session_timeout',
    'idle_in_transaction_session_timeout')))";

/// No session can be asked for its settings while it waits, so its SQL has to tell.
bool mentions_timeout(const std::optional<SqlBlock>& block) {
  const std::string sql = block ? lower_case(block->sql) : "";
  constexpr std::string_view suffix = "_timeout";
  for (auto at = sql.find(suffix); at != std::string::npos; at = sql.find(suffix, at + 1)) {
    if (!std::string_view{sql}.substr(0, at).ends_with("deadlock")) {
      return true;
    }
  }
  return false;
}

/// The session, and all that it waits for directly or through others.
std::set<std::size_t> chain_from(const Stepper::WaitGraph& graph, std::size_t session) {
  std::set<std::size_t> chain{session};
  for (std::vector<std::size_t> open{session}; !open.empty();) {
    const std::size_t waiter = open.back();
    open.pop_back();
    std::ranges::copy_if(graph[waiter], std::back_inserter(open),
                         [&](std::size_t blocker) { return chain.insert(blocker).second; });
  }
  return chain;
}

}  // namespace

Patience::Patience(Stepper& stepper, const Spec& spec, std::vector<std::string> names,
                   std::chrono::milliseconds limit)
    : stepper_(stepper), names_(std::move(names)), limit_(limit) {
  const bool everywhere = stepper.control().exec(has_default_timeout_sql).value<bool>() ||
                          std::ranges::any_of(spec.setup, mentions_timeout);
  for (const SpecSession& session : spec.sessions) {
    may_time_out_.push_back(everywhere || mentions_timeout(session.setup) ||
                            std::ranges::any_of(session.steps, mentions_timeout, &SpecStep::block));
  }
  may_time_out_.resize(stepper.size(), everywhere);
}

bool Patience::await_unless_blocked(std::size_t session, const std::string& what) {
  const pg::Deadline start = pg::Clock::now();
  for (auto pause = first_question; !reply_within(session, pause);
       pause = std::min(2 * pause, isolationtester_interval / 4)) {
    const Stepper::WaitGraph graph = stepper_.wait_graph();
    if (!graph[session].empty() &&
        (pg::has_passed(start + isolationtester_interval) || !can_change(graph, session))) {
      return stepper_.session(session).has_reply();  // which takes in its last notices
    }
    require_time_left(start, what);
  }
  return true;
}

void Patience::await(std::size_t session, const std::string& what) {
  const pg::Deadline start = pg::Clock::now();
  int hopeless_looks = 0;  // one look is not a snapshot
  while (!reply_within(session, isolationtester_interval)) {
    const Stepper::WaitGraph graph = stepper_.wait_graph();
    hopeless_looks = is_hopeless(graph, session) ? hopeless_looks + 1 : 0;
    if (hopeless_looks == 3) {
      throw ReplayStuck{
          {.message = fmt::format("{} can never finish: it is blocked by session {}, which does "
                                  "not move until it has",
                                  what, names_.at(graph[session].front())),
           .hint = "isolationtester would hang here. List only permutations that can happen, and "
                   "end each transaction; `unknot check` finds the orders itself."}};
    }
    require_time_left(start, what);
  }
}

bool Patience::can_change(const Stepper::WaitGraph& graph, std::size_t session) const {
  return !find_cycle(graph).empty() ||
         std::ranges::any_of(chain_from(graph, session), [&](std::size_t member) {
           return may_time_out_[member] ||
                  (graph[member].empty() && stepper_.session(member).is_busy());
         });
}

bool Patience::is_hopeless(const Stepper::WaitGraph& graph, std::size_t session) const {
  const auto blocked =
      std::ranges::count_if(graph, [](const auto& blockers) { return !blockers.empty(); });
  return !graph[session].empty() && find_cycle(graph).empty() &&
         std::ranges::none_of(chain_from(graph, session),
                              [&](std::size_t member) { return may_time_out_[member]; }) &&
         stepper_.count_active() <= static_cast<std::size_t>(blocked);
}

bool Patience::reply_within(std::size_t session, std::chrono::microseconds time) {
  const SteppedSession& stepped = stepper_.session(session);
  const pg::Deadline until = pg::Clock::now() + time;
  while (!stepped.has_reply()) {
    if (pg::has_passed(until)) {
      return false;
    }
    stepped.wait_for_input(until);
  }
  return true;
}

void Patience::require_time_left(pg::Deadline start, const std::string& what) const {
  if (pg::has_passed(start + limit_)) {
    throw ReplayStuck{{.message = fmt::format("{} has not finished after {:g} s", what,
                                              std::chrono::duration<double>{limit_}.count()),
                       .hint = "Raise --timeout if it needs longer."}};
  }
}

}  // namespace unknot::tool
