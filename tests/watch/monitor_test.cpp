#include <fmt/core.h>

#include "monitor/snapshot.hpp"
#include "server/conninfo.hpp"
#include "support/proxy.hpp"
#include "watch/fixture.hpp"
#include "watch/signal_session.hpp"

namespace unknot::test {
namespace {

using Kind = SeenLock::Kind;
using Pids = std::vector<int>;

class Monitor : public Waits {
 protected:
  /// Takes a snapshot.
  SeenSession seen(int pid, MonitorOptions options = {}) {
    snapshot = LockMonitor{conninfo, options}.snapshot();
    const SeenSession* session = monitor::session_with(snapshot, pid);
    return session != nullptr ? *session : throw std::logic_error{"it is not in the snapshot"};
  }

  std::string tree() { return Running{{.command = watch_command({"--once"})}}.finish().output; }

  LockSnapshot snapshot;
};

TEST_F(Monitor, FindsTheRootOfAChainOfRowWaits) {
  const int root = holder("UPDATE accounts SET balance = 1 WHERE id = 1");
  const int middle =
      waiter("DELETE FROM accounts WHERE id = 1", "DELETE FROM accounts WHERE id = 2");
  const int last = waiter("SELECT FROM accounts WHERE id = 2 FOR SHARE");
  const int queued = waiter("SELECT FROM accounts WHERE id = 1 FOR UPDATE");

  EXPECT_EQ(seen(last).blocked_by, Pids{middle});
  EXPECT_EQ(snapshot.roots, Pids{root});
  EXPECT_EQ(seen(last).waits_for, (SeenLock{Kind::row, "accounts", "id = 2", "FOR SHARE"}));
  EXPECT_EQ(seen(queued).waits_for, (SeenLock{Kind::row, "accounts", "id = 1", "FOR UPDATE"}));
  EXPECT_EQ(seen(root).database, database.name());
  EXPECT_EQ(seen(root).user, "postgres");
  EXPECT_EQ(seen(root).state, "idle in transaction");
  EXPECT_GT(snapshot.oldest_idle_transaction, 0us);
  EXPECT_TRUE(contains(tree(), "! idle in transaction"));
}

TEST_F(Monitor, ShowsQueuedDdlBetweenTheRootAndTheReaders) {
  const int root = holder("SELECT FROM accounts");
  const int ddl = waiter("ALTER TABLE accounts ADD note text");
  const int reader = waiter("SELECT FROM accounts");

  EXPECT_EQ(seen(reader).blocked_by, Pids{ddl});
  EXPECT_EQ(seen(ddl).waits_for, (SeenLock{Kind::table, "accounts", "", "ACCESS EXCLUSIVE"}));
  EXPECT_EQ(snapshot.roots, Pids{root});
  EXPECT_TRUE(contains(tree(), "! queued DDL"));
}

TEST_F(Monitor, IsNotStuckBehindTheTableOfARowThatItNames) {
  const int root = holder("DELETE FROM accounts WHERE id = 1");
  const int writer = waiter("DELETE FROM accounts WHERE id = 1");
  waiter("LOCK accounts");
  EXPECT_EQ(seen(writer).waits_for.value().key, "(0,1)");
  EXPECT_EQ(snapshot.roots, Pids{root});
}

TEST_F(Monitor, IsNotStuckBehindTheCatalogOfRoles) {
  LockMonitor lock_monitor{conninfo};
  EXPECT_EQ(lock_monitor.snapshot().roots, Pids{});
  Connection& reader = sessions.emplace_back(conninfo);
  const int root = holder("LOCK pg_authid");
  start_waiting(reader, "SELECT FROM pg_authid");
  EXPECT_EQ(lock_monitor.snapshot().roots, Pids{root});
  sessions.back().exec("COMMIT");
}

TEST_F(Monitor, NamesAdvisoryKeys) {
  const int root = holder("SELECT pg_advisory_lock(-5000000000), pg_advisory_lock(1, -2)");
  const int wide = waiter("SELECT pg_advisory_lock_shared(-5000000000)");
  const int pair = waiter("SELECT pg_advisory_xact_lock(1, -2)");
  EXPECT_EQ(seen(wide).waits_for, (SeenLock{Kind::advisory, "", "-5000000000", "SHARED"}));
  EXPECT_EQ(seen(pair).waits_for, (SeenLock{Kind::advisory, "", "(1, -2)", "EXCLUSIVE"}));
  EXPECT_EQ(snapshot.roots, Pids{root});
  EXPECT_EQ(seen(root, {.all_locks = true}).holds.size(), 2);
}

TEST_F(Monitor, FindsWhoInsertedAUniqueKey) {
  const int root = holder("INSERT INTO accounts VALUES (9, 0)");
  const int second = waiter("INSERT INTO accounts VALUES (9, 0)");
  EXPECT_EQ(seen(second).waits_for.value().kind, Kind::transaction);
  EXPECT_EQ(snapshot.roots, Pids{root});
}

TEST_F(Monitor, NamesAPreparedTransaction) {
  holder("DELETE FROM accounts WHERE id = 1; PREPARE TRANSACTION 'order-7'");
  holder("DELETE FROM accounts WHERE id = 2; PREPARE TRANSACTION 'bystander'");
  const int blocked = waiter("DELETE FROM accounts WHERE id = 1");
  EXPECT_EQ(seen(blocked).blocked_by_prepared, Words{"order-7"});
  EXPECT_EQ(snapshot.roots, Pids{0});
  EXPECT_TRUE(contains(tree(), "ROLLBACK PREPARED 'order-7'"));
  admin.exec("ROLLBACK PREPARED 'order-7'");
  admin.exec("ROLLBACK PREPARED 'bystander'");
}

TEST_F(Monitor, ShowsACycleThatTheServerHasNotBrokenYet) {
  const int first = holder("DELETE FROM accounts WHERE id = 1");
  const int second =
      waiter("DELETE FROM accounts WHERE id = 1", "DELETE FROM accounts WHERE id = 2");
  start_waiting(sessions.front(), "DELETE FROM accounts WHERE id = 2");
  EXPECT_EQ(seen(first).blocked_by, Pids{second});
  EXPECT_EQ(snapshot.cycles.size(), 1);
  EXPECT_EQ(snapshot.roots, Pids{});
  EXPECT_TRUE(contains(tree(), "! in a cycle"));
}

TEST_F(Monitor, AnOrdinaryRoleSeesEveryWaiterAndIsToldWhatIsHidden) {
  admin.exec("CREATE ROLE on_call");
  const int root = holder("DELETE FROM accounts WHERE id = 1");
  const int blocked = waiter("DELETE FROM accounts WHERE id = 1");
  conninfo = tool::with_settings(conninfo, {{"options", "-c role=on_call"}});
  EXPECT_TRUE(seen(blocked).is_hidden);
  EXPECT_EQ(seen(blocked).waits_for.value().table, "accounts");
  EXPECT_EQ(snapshot.roots, Pids{root});
  EXPECT_TRUE(contains(tree(), "pg_read_all_stats"));
}

TEST_F(Monitor, KeepsPasswordsAndEscapeCodesOffTheScreen) {
  holder("LOCK accounts");
  waiter("SELECT '\x1B[2J' FROM accounts; ALTER ROLE nobody PASSWORD 'hunter2'");
  const std::string shown = tree();
  EXPECT_TRUE(contains(shown, "ALTER ROLE nobody"));
  EXPECT_FALSE(contains(shown, "hunter2"));
  EXPECT_FALSE(contains(shown, "\x1B"));
}

TEST_F(Monitor, FoldsACrowd) {
  holder("LOCK accounts");
  for (int reader = 0; reader < 30; ++reader) {
    waiter("SELECT FROM accounts");
  }
  EXPECT_TRUE(contains(tree(), "27 more wait for table accounts"));
}

TEST_F(Monitor, GivesUpOnASilentServerAndThenReconnects) {
  Proxy proxy{shared_server()};
  LockMonitor lock_monitor{proxy.conninfo(conninfo), {.timeout = 1s}};
  proxy.inject(Fault::swallow, "pg_lock_status");
  EXPECT_THROW(lock_monitor.snapshot(), DeadlineExceeded);
  EXPECT_TRUE(lock_monitor.snapshot().sessions.empty());
}

TEST_F(Monitor, SignalsOnlyTheSessionThatWasSeen) {
  const int root = holder("LOCK accounts");
  waiter("SELECT FROM accounts");
  monitor::Probe probe{conninfo, 5s};
  const auto terminate = [&](const SeenSession& session) {
    return tool::watch::signal_session(probe, session, tool::watch::SessionSignal::terminate);
  };
  SeenSession predecessor = seen(root);
  predecessor.started.value() -= 1h;
  EXPECT_TRUE(contains(terminate(predecessor), "Nothing sent"));
  EXPECT_TRUE(contains(terminate(seen(root)), "Terminated"));
  EXPECT_NO_THROW(statements.front().get());
}

}  // namespace
}  // namespace unknot::test
