#include <atomic>
#include <random>

#include "server/conninfo.hpp"
#include "support/database.hpp"
#include "support/pgbouncer.hpp"
#include "support/proxy.hpp"

namespace unknot::test {
namespace {

class SessionLocks : public Database {
 protected:
  int advisory_locks() { return count("pg_locks WHERE locktype = 'advisory' AND granted"); }

  static void wait_for_loss(const SessionLock& lock) {
    wait_until("the holder knows of its loss", [&] { return lock.lost().stop_requested(); });
  }
};

TEST_F(SessionLocks, LastForTheirScopeWithoutTakingFromThePool) {
  Pool single{conninfo, {.size = 1, .max_wait = 0ms}};
  std::stop_token lost;
  {
    const SessionLock lock{single, {"a", "b"}};
    lost = lock.lost();
    EXPECT_FALSE(transact(single, [](Transaction& tx) { return try_lock_advisory(tx, "b"); }));
    EXPECT_FALSE(SessionLock::try_acquire(single, {"b", "c", "d", "e"}));
    EXPECT_EQ(advisory_locks(), 2);
  }
  EXPECT_EQ(advisory_locks(), 0);
  EXPECT_FALSE(lost.stop_requested());
}

TEST_F(SessionLocks, SharedOnesExcludeOnlyExclusiveOnes) {
  const SessionLock first{pool, "a", {.mode = AdvisoryLock::shared}};
  EXPECT_TRUE(SessionLock::try_acquire(pool, "a", {.mode = AdvisoryLock::shared}));
  EXPECT_THROW((SessionLock{pool, "a", {.wait = Wait::nowait()}}), LockNotAvailable);
}

TEST_F(SessionLocks, AWaiterIsToldWhoHoldsAndOutlastsTheRolesTimeouts) {
  Pool named{tool::with_settings(conninfo, {{"application_name", "nightly"}})};
  Pool hasty{tool::with_settings(conninfo, {{"options", "-c lock_timeout=1"}})};
  SessionLock held{named, AdvisoryKey::pair(-3, -4)};
  std::vector<LockHolder> holders;
  auto waiter = in_background([&] {
    return SessionLock{hasty, {-7, AdvisoryKey::pair(-3, -4)}, {.on_wait = [&](const auto& found) {
                         holders = found;
                       }}};
  });
  wait_for_waiters();
  held.release();
  const SessionLock next = waiter.get();
  ASSERT_EQ(holders.size(), 1);
  EXPECT_EQ(holders.front().lock, "(-3, -4)");
  EXPECT_EQ(holders.front().application, "nightly");
}

TEST_F(SessionLocks, AWaiterDoesNotStallTheHoldersConcurrentIndexBuild) {
  create_accounts();
  SessionLock held{pool, "migration"};
  [[maybe_unused]] const auto waiter =
      in_background([&] { return SessionLock{pool, "migration"}; });
  wait_for_waiters();
  admin.exec("SET statement_timeout = '30s'");
  EXPECT_NO_THROW(admin.exec("CREATE INDEX CONCURRENTLY ON accounts (balance)"));
  held.release();
}

TEST_F(SessionLocks, ACancelledAcquireHoldsNothing) {
  const SessionLock held{pool, 2};
  const std::stop_source cancel;
  auto waiter =
      in_background([&] { return SessionLock{pool, {1, 2}, {.cancel = cancel.get_token()}}; });
  wait_for_waiters();
  cancel.request_stop();
  EXPECT_THROW(waiter.get(), Cancelled);
  wait_until("only the first lock is left", [&] { return advisory_locks() == 1; });
}

TEST_F(SessionLocks, TimeoutsAimedAtTheMomentOfReleaseLeaveNothingGranted) {
  const int wanted = is_thorough() && !sanitized ? 1000 : 100;
  std::atomic<int> timeouts = 0;
  std::atomic<int> grants = 0;
  const auto race = [&](int key) {
    Connection rival{conninfo};
    // The aim follows the boundary: earlier after a timeout, later after a grant.
    Timestamp release_at;
    std::chrono::microseconds aim = 30ms;
    while (timeouts < wanted || grants == 0) {
      release_at = rival.exec("SELECT pg_advisory_lock($1), clock_timestamp()", key)
                       .row()
                       .get<Timestamp>(1) +
                   aim;
      auto release = in_background([&] {
        rival.exec("SELECT pg_sleep_until($1), pg_advisory_unlock($2)", release_at, key);
      });
      try {
        const SessionLock lock{pool, key, {.wait = Wait::at_most(30ms)}};
        ++grants;
        aim += 400us;
      } catch (const LockTimeout&) {
        ++timeouts;
        aim -= 200us;
      }
      release.get();
      ASSERT_EQ(
          rival.exec("SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = $1", key).size(),
          0);
    }
  };
  std::vector<std::future<void>> racers;
  for (int key = 1; key <= 4; ++key) {
    racers.push_back(in_background([&, key] { race(key); }));
  }
  for (auto& racer : racers) {
    racer.get();
  }
  std::cout << timeouts << " timeouts, " << grants << " grants\n";
}

TEST_F(SessionLocks, TheHolderLearnsThatItsSessionWasEnded) {
  auto lock = std::make_optional<SessionLock>(pool, "a", SessionLockOptions{.silence_limit = 24h});
  std::promise<void> released;
  const std::stop_callback on_loss{lock->lost(), [&] {
                                     lock->release();
                                     released.set_value();
                                   }};
  admin.exec("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
  EXPECT_EQ(released.get_future().wait_for(30s), std::future_status::ready);
}

TEST_F(SessionLocks, OnASilentNetworkTheHolderGivesUpBeforeTheServerFreesTheLock) {
  Proxy proxy{shared_server()};
  Pool distant{proxy.conninfo(conninfo)};
  const SessionLock lock{distant, "a", {.silence_limit = 3s}};
  proxy.inject(Fault::swallow, "pg_backend_pid");
  const SessionLock next{pool, "a", {.wait = Wait::at_most(30s)}};
  EXPECT_TRUE(lock.lost().stop_requested());
}

TEST_F(SessionLocks, HeartbeatsKeepAQuietHolderAlive) {
  const SessionLock lock{pool, "a", {.silence_limit = 2s}};
  EXPECT_THROW((SessionLock{pool, "a", {.wait = Wait::at_most(2500ms)}}), LockTimeout);
  EXPECT_FALSE(lock.lost().stop_requested());
}

TEST_F(SessionLocks, FencingTokensGrowWithEveryGrant) {
  EXPECT_THROW((SessionLock{pool, "a", {.fencing = true}}), SchemaMismatch);
  EXPECT_EQ(advisory_locks(), 0);
  migrate(pool);
  SessionLock lock{pool, "a", {.fencing = true}};
  const std::int64_t first = lock.fencing_token();
  admin.exec("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
  wait_for_loss(lock);
  lock = SessionLock{pool, "a", {.fencing = true}};
  EXPECT_GT(lock.fencing_token(), first);
  EXPECT_THROW(std::ignore = SessionLock(pool, "b").fencing_token(), UsageError);
}

TEST_F(SessionLocks, AreRefusedBehindATransactionPoolerWhereTransactionLocksStillWork) {
  const PgBouncer pooler{2};
  Pool pooled{pooler.conninfo(conninfo)};
  EXPECT_TRUE(contains(thrown_by<UsageError>([&] { return SessionLock{pooled, "a"}; }).what(),
                       "transaction mode"));
  transact(pooled, [&](Transaction& tx) {
    lock_advisory(tx, "a");
    EXPECT_EQ(advisory_locks(), 1);
  });
  EXPECT_EQ(advisory_locks(), 0);
}

TEST_F(SessionLocks, WorkBehindASessionPoolerOnRequest) {
  const PgBouncer pooler{2, "session"};
  Pool pooled{pooler.conninfo(conninfo)};
  const SessionLock lock{pooled, "a", {.pooler_keeps_sessions = true}};
  EXPECT_FALSE(SessionLock::try_acquire(pooled, "a", {.pooler_keeps_sessions = true}));
}

TEST_F(SessionLocks, BadUseIsRefused) {
  EXPECT_THROW(transact(pool, [&](Transaction&) { SessionLock(pool, "a").release(); }), UsageError);
  EXPECT_THROW((SessionLock{pool, std::vector<int>{}}), UsageError);
  EXPECT_THROW((SessionLock{pool, "a", {.wait = Wait::at_most(0ms)}}), UsageError);
}

}  // namespace
}  // namespace unknot::test
