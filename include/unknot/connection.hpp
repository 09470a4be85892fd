// One connection, for work that needs no retries: set-up, reports, maintenance. Each call commits
// on its own. For one thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <source_location>
#include <string_view>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/result.hpp>

namespace unknot {

namespace pg {
class Session;
/// Closes the session, or returns it to the pool that it came from.
using SessionHandle = std::unique_ptr<Session, std::function<void(Session*)>>;
}  // namespace pg

class Connection {
 public:
  /// Takes what psql takes: a URI, `key=value` pairs or a database name. The PG* environment
  /// variables fill in what is left out.
  explicit Connection(std::string_view conninfo,
                      std::source_location where = std::source_location::current());

  /// Runs one statement, with `values` bound to $1, $2 and so on.
  template <Bindable... Values>
  Result exec(Sql sql, const Values&... values) {
    return exec_bound(detail::bind(sql, values...));
  }

  /// Runs a batch in one round trip, as one transaction unless it holds its own BEGIN and COMMIT.
  std::vector<Result> exec(const Batch& batch);

  /// Runs statements separated by semicolons, without parameters or results.
  void exec_script(Sql sql);

 private:
  friend struct detail::Access;
  explicit Connection(pg::SessionHandle session) : session_(std::move(session)) {}
  Result exec_bound(const detail::Statement& statement);

  pg::SessionHandle session_;
};

}  // namespace unknot
