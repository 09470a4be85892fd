#include "monitor/snapshot.hpp"
#include "server/conninfo.hpp"
#include "support/database.hpp"

namespace unknot::test {
namespace {

/// One server that replicates the table `items` from one of its databases to another, and applies
/// each transaction in a parallel worker while it is still open.
class ParallelApply : public testing::Test {
 protected:
  void SetUp() override {
    if (Connection{shared_server().conninfo()}.exec("SHOW server_version_num").value<int>() <
        160'000) {
      GTEST_SKIP() << "parallel apply needs PostgreSQL 16";
    }
    server.emplace(
        tool::ServerOptions{.settings = {{"wal_level", "logical"},
                                         {"debug_logical_replication_streaming", "immediate"}},
                            .admit_own_account = true});
    Connection source{server->conninfo()};
    source.exec_script(
        "CREATE TABLE items (id int PRIMARY KEY); CREATE PUBLICATION items FOR TABLE items");
    source.exec("CREATE DATABASE target");
    source.exec("SELECT pg_create_logical_replication_slot('items', 'pgoutput')");
    target = tool::with_settings(server->conninfo(), {{"dbname", "target"}});
    Connection{target}.exec_script(
        "CREATE TABLE items (id int PRIMARY KEY); CREATE SUBSCRIPTION items CONNECTION $$" +
        server->conninfo() +
        "$$ PUBLICATION items WITH (create_slot = false, copy_data = false, streaming = parallel);"
        "CREATE ROLE onlooker");
  }

  /// The pid of a process that waits for such a lock. Commits flush what the stream is to carry.
  int waiter_for(const std::string& lock) {
    Connection connection{target};
    const std::string sql = "SELECT pid FROM pg_locks WHERE NOT granted AND " + lock;
    wait_until(lock, [&] {
      connection.exec("SELECT pg_logical_emit_message(true, 'flush', '')");
      return !connection.exec(sql).empty();
    });
    return connection.exec(sql).value<int>();
  }

  /// The server shows an ordinary role less of each process.
  [[nodiscard]] std::array<LockSnapshot, 2> snapshots() const {
    return {LockMonitor{target}.snapshot(),
            LockMonitor{target + " options=-crole=onlooker"}.snapshot()};
  }

  std::optional<tool::PrivateServer> server;
  std::string target;
};

TEST_F(ParallelApply, OnlyAWaitBehindARealBlockerIsShown) {
  Connection publisher{server->conninfo()};
  publisher.exec_script("BEGIN; INSERT INTO items VALUES (1)");
  const int worker = waiter_for("locktype = 'applytransaction' AND objsubid = 0");
  for (const LockSnapshot& snapshot : snapshots()) {
    EXPECT_EQ(snapshot.sessions.size(), 0);
  }

  Connection blocker{target};
  blocker.exec_script("BEGIN; INSERT INTO items VALUES (2)");
  const int root = blocker.exec("SELECT pg_backend_pid()").value<int>();
  publisher.exec_script("INSERT INTO items VALUES (2); COMMIT");
  ASSERT_EQ(waiter_for("locktype = 'transactionid'"), worker);
  const int leader = waiter_for("locktype = 'applytransaction' AND objsubid = 1");
  for (const LockSnapshot& snapshot : snapshots()) {
    EXPECT_EQ(snapshot.roots, std::vector{root});
    ASSERT_EQ(snapshot.sessions.size(), 3);
    EXPECT_EQ(monitor::session_with(snapshot, worker)->blocked_by, std::vector{root});
    EXPECT_EQ(monitor::session_with(snapshot, leader)->blocked_by, std::vector{worker});
  }
}

}  // namespace
}  // namespace unknot::test
