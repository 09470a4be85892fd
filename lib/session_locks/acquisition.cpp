#include "session_locks/acquisition.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "schema/missing.hpp"

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// A waiting statement holds a snapshot. If the holder runs CREATE INDEX CONCURRENTLY, which waits
// for older snapshots, the two would wait for each other unseen by the server. So the wait starts
// over now and then, though that sends it to the back of the queue.
constexpr milliseconds first_slice = seconds{2};
constexpr milliseconds longest_slice = seconds{60};

// Keepalives free an idle holder whose packets vanish, the connection check one that is waiting,
// the user timeout one with a reply unacknowledged, and the idle timeout one that is frozen or
// behind a TCP proxy. The role's own timeouts must not cut the wait short.
constexpr std::string_view configure_sql = R"(
  SELECT pg_catalog.pg_backend_pid(), pg_catalog.pg_is_in_recovery(),
         count(set_config(name, wanted.value::text, false))
  FROM (VALUES ('tcp_keepalives_idle', $2::int), ('tcp_keepalives_interval', $2),
               ('tcp_keepalives_count', 4), ('tcp_user_timeout', $1::int),
               ('idle_session_timeout', $1), ('client_connection_check_interval', 200),
               ('statement_timeout', 0), ('lock_timeout', 0), ('transaction_timeout', 0)
       ) AS wanted(name, value)
  WHERE current_setting(name, true) IS NOT NULL)";

constexpr std::string_view holders_sql = R"(
  SELECT DISTINCT wanted.place - 1, coalesce(held.pid, 0), coalesce(usename, ''),
         coalesce(application_name, ''), coalesce(host(client_addr), '')
  FROM unnest($1::bigint[], $2::boolean[]) WITH ORDINALITY AS wanted(key, is_pair, place)
  JOIN pg_catalog.pg_locks AS held
    ON (held.classid::bigint << 32 | held.objid::bigint) = wanted.key
   AND (held.objsubid = 2) = wanted.is_pair
  LEFT JOIN pg_catalog.pg_stat_activity USING (pid)
  WHERE held.locktype = 'advisory' AND held.granted AND held.pid IS DISTINCT FROM pg_backend_pid()
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  ORDER BY 1, 2)";

// A token must survive a crash, or it could be issued twice.
constexpr std::string_view durable_commit_sql = R"(
  SELECT set_config('synchronous_commit', 'on', true)
  WHERE current_setting('synchronous_commit') = 'off')";

constexpr std::string_view next_token_sql =
    "UPDATE unknot.fencing SET last_token = last_token + 1 RETURNING last_token";

}  // namespace

int Acquisition::prepare_session() {
  if (!session_.backend() && !options_.pooler_keeps_sessions) {
    throw UsageError{
        {.message = "a connection pooler such as PgBouncer stands before the server, and behind "
                    "one in transaction mode a session lock excludes nobody",
         .hint = "Connect to PostgreSQL directly, or use a transaction-scoped lock. For a pooler "
                 "in session mode, set pooler_keeps_sessions (--pooler-keeps-sessions).",
         .where = where_}};
  }
  const auto probe_seconds = std::chrono::ceil<seconds>(options_.silence_limit / 5).count();
  const Row answer =
      run({detail::bind({configure_sql, where_}, options_.silence_limit.count(), probe_seconds)})
          .front()
          .row();
  if (answer.get<bool>(1)) {
    throw UsageError{
        {.message = "the server is a standby, whose locks exclude nobody on the primary",
         .hint = "Connect to the primary (target_session_attrs=primary).",
         .where = where_}};
  }
  return answer.get<int>(0);
}

void Acquisition::take_locks() {
  if (try_locks()) {
    return;
  }
  if (options_.wait.kind() == Wait::Kind::nowait) {
    throw LockNotAvailable{refusal("is busy", holders())};
  }
  for (milliseconds slice = first_slice;; slice = std::min(2 * slice, longest_slice)) {
    if (pg::has_passed(deadline_)) {
      const auto limit = options_.wait.limit().count();
      throw LockTimeout{refusal(fmt::format("was not granted within {} ms", limit), holders())};
    }
    if (options_.on_wait) {
      options_.on_wait(holders());
    }
    const auto left = std::chrono::ceil<milliseconds>(deadline_ - pg::Clock::now());
    if (wait_for_locks(std::clamp(left, milliseconds{1}, slice))) {
      return;
    }
  }
}

std::int64_t Acquisition::draw_fencing_token() {
  try {
    std::vector<Statement> statements{
        {.text = "BEGIN ISOLATION LEVEL READ COMMITTED", .where = where_},
        {.text = std::string{durable_commit_sql}, .where = where_},
        {.text = std::string{next_token_sql}, .where = where_}};
    pg::add_commit(statements, where_);
    const auto results = run(statements);
    session_.require_replicated(where_);
    return results[2].value<std::int64_t>();
  } catch (const Error& error) {
    explain_missing_schema(error);
    throw;
  }
}

bool Acquisition::try_locks() {
  if (all_granted(run({advisory_statement("pg_try_advisory_lock", locks_, where_)}).front())) {
    return true;
  }
  // To wait while holding a later key would be out of order.
  run({{.text = "SELECT pg_catalog.pg_advisory_unlock_all()", .where = where_}});
  return false;
}

bool Acquisition::wait_for_locks(milliseconds limit) {
  const pg::Deadline expiry = pg::Clock::now() + limit;
  try {
    // Keys granted in an earlier slice are still held, and taking them again only stacks.
    run({{.text = "BEGIN ISOLATION LEVEL READ COMMITTED", .where = where_},
         {.text = fmt::format("SET LOCAL statement_timeout = {}", limit.count()), .where = where_},
         advisory_statement("pg_advisory_lock", locks_, where_),
         {.text = "COMMIT", .where = where_}},
        limit);
    return true;
  } catch (const Error& error) {
    if (error.sqlstate() != "57014" || !pg::has_passed(expiry)) {
      throw;
    }
    session_.roll_back(pg::Clock::now() + options_.silence_limit);
    return false;
  }
}

std::vector<LockHolder> Acquisition::holders() {
  const Result rows = run({bind_advisory_keys({holders_sql, where_}, locks_)}).front();
  std::vector<LockHolder> found;
  for (const Row row : rows) {
    auto [index, pid, user, application, client] =
        row.as<std::size_t, int, std::string, std::string, std::string>();
    found.push_back({locks_[index].key.to_string(), pid, user, application, client});
  }
  return found;
}

Error::Fields Acquisition::refusal(std::string_view problem,
                                   const std::vector<LockHolder>& holders) const {
  std::vector<std::string> lines;
  lines.reserve(holders.size());
  for (const LockHolder& holder : holders) {
    lines.push_back(holder.to_string());
  }
  const std::string lock = holders.empty() ? locks_.front().key.to_string() : holders.front().lock;
  return {.message = fmt::format("lock \"{}\" {}", lock, problem),
          .detail = fmt::format("{}", fmt::join(lines, "\n")),
          .where = where_};
}

std::vector<Result> Acquisition::run(const std::vector<Statement>& statements,
                                     milliseconds expected_wait) {
  const auto cancelled = [&] {
    return Cancelled{{.message = "the wait for a session lock was cancelled", .where = where_}};
  };
  if (options_.cancel.stop_requested()) {
    throw cancelled();
  }
  try {
    const pg::Deadline silence = pg::Clock::now() + expected_wait + options_.silence_limit;
    return session_.run(statements, {.deadline = silence, .stop = options_.cancel});
  } catch (const Cancelled&) {
    throw cancelled();
  } catch (const DeadlineExceeded&) {
    throw ConnectionLost{{.message = "the server stopped answering", .where = where_}};
  }
}

}  // namespace unknot::detail
