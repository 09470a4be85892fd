#include "monitor/probe.hpp"

#include "access.hpp"
#include "pg/session_pool.hpp"
#include "values/bounds.hpp"

namespace unknot::monitor {
namespace {

// Settings are local, for poolers. A database with no encoding of its own would refuse to send
// another one's query text as UTF-8. A table's policies are its owner's code, and must not run.
constexpr std::string_view probe_settings_sql = R"(
  SELECT set_config('lock_timeout', '20ms', true), set_config('statement_timeout', $1::bigint::text, true),
         set_config('search_path', 'pg_catalog, pg_temp', true), set_config('jit', 'off', true),
         set_config('row_security', 'off', true),
         CASE WHEN current_setting('server_encoding') = 'SQL_ASCII'
              THEN set_config('client_encoding', 'SQL_ASCII', true) END)";

}  // namespace

Probe::Probe(std::string_view conninfo, std::chrono::milliseconds timeout,
             std::source_location where)
    : pool_(conninfo, {.size = 1}, where), timeout_(timeout) {
  detail::require_duration("timeout", timeout, std::chrono::milliseconds{1}, where);
}

std::vector<Result> Probe::ask(std::vector<detail::Statement> statements, pg::Deadline deadline) {
  const std::source_location where = statements.front().where;
  const pg::SessionHandle session = detail::Access::sessions(pool_).acquire(deadline, where);
  statements.insert(statements.begin(),
                    {detail::bind("BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY"),
                     detail::bind(probe_settings_sql, timeout_.count())});
  statements.push_back(detail::bind({"COMMIT", where}));
  const std::vector<Result> results = session->run(statements, {.deadline = deadline});
  return {results.begin() + 2, results.end() - 1};
}

std::optional<Result> Probe::try_ask(detail::Statement statement, pg::Deadline deadline) {
  try {
    return pg::has_passed(deadline) ? std::nullopt
                                    : std::optional{ask({std::move(statement)}, deadline).front()};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace unknot::monitor
