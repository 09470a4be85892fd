#include <set>

#include "support/database.hpp"
#include "support/pgbouncer.hpp"

namespace unknot::test {
namespace {

class Pools : public Database {
 protected:
  static int pid_of(Pool& from) {
    return from.acquire().exec("SELECT pg_backend_pid()").value<int>();
  }

  static int prepared_in(Pool& from) {
    return from.acquire().exec("SELECT count(*) FROM pg_prepared_statements").value<int>();
  }

  static Result run(Pool& on, const std::string& sql) {
    return transact(on, [&](Transaction& tx) { return tx.exec(sql); });
  }
};

TEST_F(Pools, ManyThreadsShareABoundedNumberOfConnections) {
  Pool small{conninfo, {.size = 3}};
  std::vector<std::future<int>> pids;
  pids.reserve(40);
  for (int thread = 0; thread < 40; ++thread) {
    pids.push_back(in_background([&] { return pid_of(small); }));
  }
  std::set<int> distinct;
  for (auto& pid : pids) {
    distinct.insert(pid.get());
  }
  EXPECT_LE(distinct.size(), 3);
}

TEST_F(Pools, ADeadConnectionIsReplacedBeforeItIsLent) {
  const int first = pid_of(pool);
  admin.exec("SELECT pg_terminate_backend($1, 10000)", first);
  EXPECT_NE(pid_of(pool), first);
}

TEST_F(Pools, TheWaitIsBounded) {
  Pool one{conninfo, {.size = 1, .max_wait = 20ms}};
  const Connection taken = one.acquire();
  EXPECT_THROW(pid_of(one), PoolExhausted);
}

TEST_F(Pools, AThreadThatExhaustedThePoolItselfIsToldSo) {
  Pool two{conninfo, {.size = 2, .max_wait = 200ms}};
  const auto line = std::source_location::current().line() + 1;
  const Connection first = two.acquire();
  std::ignore = two.acquire();
  const auto error = thrown_by<PoolExhausted>(
      [&] { transact(two, [&](Transaction& /*tx*/) { return pid_of(two); }); });
  EXPECT_TRUE(contains(error.message(), "this thread itself holds 2 of the pool's 2"));
  EXPECT_TRUE(contains(error.detail(), "pool_test.cpp:" + std::to_string(line)));

  const Connection second = two.acquire();
  const auto hurry = [&] { transact(two, {.deadline = 10ms}, [](Transaction& /*tx*/) {}); };
  EXPECT_TRUE(contains(thrown_by<DeadlineExceeded>(hurry).message(), "this thread itself"));
  EXPECT_FALSE(contains(thrown_by<DeadlineExceeded>([&] { in_background(hurry).get(); }).what(),
                        "this thread"));
}

TEST_F(Pools, AnOpenTransactionIsRolledBackOnReturn) {
  create_accounts();
  pool.acquire().exec_script("BEGIN; UPDATE accounts SET balance = 0");
  EXPECT_EQ(run(pool, "SELECT sum(balance) FROM accounts").value<Decimal>(), 300);
}

TEST_F(Pools, AFailedConnectFreesItsSlotAndIsNotRetried) {
  Pool nowhere{"host=/nonexistent", {.size = 1, .max_wait = 0ms}};
  EXPECT_THROW(pid_of(nowhere), ConnectionFailed);
  EXPECT_THROW(transact(nowhere, {.deadline = 20s, .first_backoff = 1h, .max_backoff = 1h},
                        [](Transaction&) {}),
               ConnectionFailed);
}

TEST_F(Pools, ABadOptionIsNamed) {
  EXPECT_TRUE(contains(thrown_by<UsageError>([&] { Pool{conninfo, {.size = 0}}; }).what(),
                       "PoolOptions::size"));
}

TEST_F(Pools, PreparedStatementsAreBoundedAndOptional) {
  for (int statement = 0; statement < 600; ++statement) {
    run(pool, "SELECT " + std::to_string(statement / 2));
  }
  EXPECT_GT(prepared_in(pool), 0);
  EXPECT_LE(prepared_in(pool), 256);

  Pool plain{conninfo, {.prepare_statements = false}};
  run(plain, "SELECT 1");
  run(plain, "SELECT 1");
  EXPECT_EQ(prepared_in(plain), 0);
}

TEST_F(Pools, APreparedStatementSurvivesDdlAndDeallocate) {
  create_accounts();
  for (const char* change : {"ALTER TABLE accounts ADD owner text", "DEALLOCATE ALL"}) {
    for (int use = 0; use < 3; ++use) {
      run(pool, "SELECT * FROM accounts");
    }
    pool.acquire().exec(change);
    EXPECT_EQ(run(pool, "SELECT * FROM accounts").column_count(), 3);
  }
}

TEST_F(Pools, BehindPgBouncerNothingIsPreparedAndTransfersWork) {
  create_accounts();
  const PgBouncer pooler{1};
  Pool first{pooler.conninfo(conninfo)};
  Pool second{pooler.conninfo(conninfo)};
  migrate(first);
  TransferBatcher batcher{second};
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(run(first, "SELECT 1").value<int>(), 1);
    EXPECT_TRUE(batcher.transfer({.from = 1, .to = 2, .amount = 1}).ok());
  }
  EXPECT_EQ(prepared_in(first), 0);
  EXPECT_EQ(balance(2), 110);
}

}  // namespace
}  // namespace unknot::test
