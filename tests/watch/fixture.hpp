// Sessions that hold locks and wait for them, until the test ends.
#pragma once

#include <list>

#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {

class Waits : public Database {
 protected:
  void SetUp() override { create_accounts(); }

  void TearDown() override {
    admin.exec(R"(SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                  WHERE datname = current_database() AND pid <> pg_backend_pid())");
  }

  static int pid_of(Connection& connection) {
    return connection.exec("SELECT pg_backend_pid()").value<int>();
  }

  /// A session that has run `sql` in a transaction that is still open.
  int holder(const std::string& sql) { return pid_of(sessions.emplace_back(holding(sql))); }

  /// A session that is waiting in `sql`, having run `before`.
  int waiter(const std::string& sql, const std::string& before = "") {
    const int pid = holder(before);
    start_waiting(sessions.back(), sql);
    return pid;
  }

  void start_waiting(Connection& session, const std::string& sql) {
    const int pid = pid_of(session);
    statements.push_back(in_background([&session, sql] { session.exec_script(sql); }));
    wait_until("it waits", [&] {
      return admin.exec("SELECT cardinality(pg_blocking_pids($1)) > 0", pid).value<bool>();
    });
  }

  [[nodiscard]] Words watch_command(Words words) const {
    words.insert(words.begin(), {"watch", "-d", conninfo});
    return unknot_command(words);
  }

  std::list<Connection> sessions;
  std::vector<std::future<void>> statements;
};

}  // namespace unknot::test
