#include "locks/waiting.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;

// With several statements, each gets what is left of the one limit, by the server's clock.
constexpr std::string_view start_budget_sql = R"(
  SELECT set_config('unknot.lock_deadline',
                    (extract(epoch FROM clock_timestamp()) * 1000 + $1::int)::text, true))";

constexpr std::string_view spend_budget_sql = R"(
  SELECT set_config('statement_timeout', greatest(1, ceil(
           current_setting('unknot.lock_deadline')::numeric
           - extract(epoch FROM clock_timestamp()) * 1000))::text, true))";

/// Gives the refusal the class that the caller asked for, whichever timeout the server used.
void explain_refusal(const Error& error, Wait wait, pg::Deadline started) {
  Error::Fields fields = error.fields();
  if (wait.kind() != Wait::Kind::timeout) {
    if (dynamic_cast<const LockTimeout*>(&error) != nullptr) {
      fields.message = "another transaction holds a lock, and the call asked not to wait";
      throw LockNotAvailable{std::move(fields)};
    }
    return;
  }
  // Somebody's cancel has the same code, but comes early.
  const bool timed_out = error.sqlstate() == "57014" && pg::has_passed(started + wait.limit());
  if (timed_out && dynamic_cast<const DeadlineExceeded*>(&error) == nullptr) {
    fields.message = fmt::format("the lock was not granted within {} ms", wait.limit().count());
    throw LockTimeout{std::move(fields)};
  }
}

}  // namespace

void require_not_skipping(Wait wait, std::source_location where) {
  if (wait.kind() == Wait::Kind::skip_locked) {
    throw UsageError{{.message = "only row locks can be skipped",
                      .hint = "Use Wait::nowait(), or a try-lock.",
                      .where = where}};
  }
}

std::vector<Result> run_waiting(TransactionState& state, Wait wait,
                                std::vector<Statement> statements, const Explain& explain,
                                pg::Deadline since) {
  if (wait.kind() == Wait::Kind::forever || statements.empty()) {
    return state.run(std::move(statements), explain);
  }
  const std::source_location where = statements.back().where;
  const bool timed = wait.kind() == Wait::Kind::timeout;
  if (timed) {
    require_duration("the lock's timeout", wait.limit(), milliseconds{1}, where);
  }

  const auto left = std::max(
      std::chrono::ceil<milliseconds>(since + wait.limit() - pg::Clock::now()), milliseconds{1});

  // NOWAIT and SKIP LOCKED still queue behind a table lock, unless lock_timeout stops them.
  // lock_timeout starts anew for each lock, so a limit on the whole call is a statement_timeout.
  // SHOW and SET take no snapshot, which a table lock may have to precede.
  std::vector<Statement> all{
      {.text = "SHOW lock_timeout", .where = where},
      {.text = "SHOW statement_timeout", .where = where},
      {.text = fmt::format("SET LOCAL lock_timeout = {}", timed ? 0 : 1), .where = where}};
  if (timed) {
    all.push_back(
        {.text = fmt::format("SET LOCAL statement_timeout = {}", left.count()), .where = where});
  }
  if (timed && statements.size() > 1) {
    all.push_back(detail::bind({start_budget_sql, where}, left.count()));
  }
  std::vector<std::size_t> places;
  for (Statement& statement : statements) {
    if (timed && !places.empty()) {
      all.push_back({.text = std::string{spend_budget_sql}, .where = where});
    }
    places.push_back(all.size());
    all.push_back(std::move(statement));
  }
  if (timed) {
    // A timer that fires just as the lock is granted hits this, not the caller's next statement.
    all.push_back({.text = "SET LOCAL statement_timeout = 0", .where = where});
  }

  const std::vector<Result> results = state.run(std::move(all), [&](const Error& error) {
    explain_refusal(error, wait, since);
    if (explain) {
      explain(error);
    }
  });

  const auto restore = [&](const Result& shown) {
    state.defer({.text = fmt::format("SET LOCAL {} = '{}'", shown.column_name(0),
                                     shown.value<std::string>()),
                 .where = where});
  };
  restore(results[0]);
  if (timed) {
    restore(results[1]);
  }
  std::vector<Result> wanted;
  wanted.reserve(places.size());
  for (const std::size_t place : places) {
    wanted.push_back(results[place]);
  }
  return wanted;
}

}  // namespace unknot::detail
