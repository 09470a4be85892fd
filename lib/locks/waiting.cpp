#include "locks/waiting.hpp"

#include <iterator>

#include <fmt/core.h>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;

/// Gives the refusal the class that the caller asked for, whichever timeout the server used.
void explain_refusal(const Error& error, Wait wait, pg::Deadline started) {
  Error::Fields fields = error.fields();
  if (wait.kind() != Wait::Kind::timeout) {
    if (dynamic_cast<const LockTimeout*>(&error) != nullptr) {
      fields.message = "the table is locked, and the call asked not to wait";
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

std::vector<Result> run_waiting(TransactionState& state, Wait wait,
                                std::vector<Statement> statements, const Explain& explain) {
  if (wait.kind() == Wait::Kind::forever || statements.empty()) {
    return state.run(std::move(statements), explain);
  }
  const std::source_location where = statements.back().where;
  const bool timed = wait.kind() == Wait::Kind::timeout;
  if (timed) {
    require_duration("the lock's timeout", wait.limit(), milliseconds{1}, where);
  }

  // NOWAIT and SKIP LOCKED still queue behind a table lock, unless lock_timeout stops them.
  // lock_timeout starts anew for each lock, so a limit on the whole call is a statement_timeout.
  // SHOW and SET take no snapshot, which a table lock may have to precede.
  std::vector<Statement> all{
      {.text = "SHOW lock_timeout", .where = where},
      {.text = "SHOW statement_timeout", .where = where},
      {.text = fmt::format("SET LOCAL lock_timeout = {}", timed ? 0 : 1), .where = where}};
  if (timed) {
    all.push_back({.text = fmt::format("SET LOCAL statement_timeout = {}", wait.limit().count()),
                   .where = where});
  }
  const auto first = std::ssize(all);
  const auto count = std::ssize(statements);
  std::ranges::move(statements, std::back_inserter(all));
  if (timed) {
    // A timer that fires just as the lock is granted hits this, not the caller's next statement.
    all.push_back({.text = "SET LOCAL statement_timeout = 0", .where = where});
  }

  const pg::Deadline started = pg::Clock::now();
  const std::vector<Result> results = state.run(std::move(all), [&](const Error& error) {
    explain_refusal(error, wait, started);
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
  return {results.begin() + first, results.begin() + first + count};
}

}  // namespace unknot::detail
