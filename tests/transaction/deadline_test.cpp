#include "support/pgbouncer.hpp"
#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

// Nothing that these tests wait for ever comes, so only the deadline can end them.
using Deadlines = Transactions;

const TransactOptions hurried{.deadline = 300ms};

TEST_F(Deadlines, CoverThePoolWait) {
  Pool single{conninfo, {.size = 1, .max_wait = 1h}};
  const Connection taken = single.acquire();
  EXPECT_THROW(transact(single, hurried, [](Transaction&) {}), DeadlineExceeded);
}

TEST_F(Deadlines, CoverALockWaitAndFreeTheLocksAlreadyHeld) {
  const Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  const auto started = Clock::now();
  const auto work = [](Transaction& tx) {
    credit(tx, 1);
    credit(tx, 2);
  };
  EXPECT_THROW(transact(pool, hurried, work), DeadlineExceeded);
  EXPECT_GE(Clock::now() - started, 300ms);
  wait_for_waiters(0);
  admin.exec("SELECT FROM accounts WHERE id = 1 FOR UPDATE");
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Deadlines, CoverADeferredCheckInCommit) {
  defer_a_check_of_accounts();
  const Connection holder = holding("SELECT FROM accounts FOR UPDATE");
  const auto work = [](Transaction& tx) { tx.exec("INSERT INTO entries VALUES (1)"); };
  EXPECT_THROW(transact(pool, hurried, work), DeadlineExceeded);
  EXPECT_EQ(count("entries"), 0);
}

TEST_F(Deadlines, CoverTheRetriesAndKeepTheLastError) {
  const auto work = [](Transaction& tx) { raise(tx, "40P01"); };
  const auto error = thrown_by<DeadlineExceeded>(
      [&] { transact(pool, {.deadline = 1s, .max_attempts = 1'000'000}, work); });
  EXPECT_THROW(std::rethrow_exception(error.cause()), Deadlock);
}

TEST_F(Deadlines, ALateCallableDoesNotCommit) {
  const auto work = [&](Transaction& tx) {
    const auto entered = Clock::now();
    credit(tx, 1);
    wait_until("the deadline has passed", [&] { return Clock::now() > entered + 300ms; });
  };
  EXPECT_THROW(transact(pool, hurried, work), DeadlineExceeded);
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Deadlines, CoverASilentNetwork) {
  const auto work = [](Transaction& tx) { credit(tx, 1); };
  proxy.inject(Fault::swallow, "UPDATE");
  EXPECT_THROW(transact(pool, hurried, work), DeadlineExceeded);
  proxy.inject(Fault::swallow, "COMMIT");
  EXPECT_THROW(transact(pool, {.deadline = 1s}, work), OutcomeUnknown);
  transact(pool, work);
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Deadlines, CoverAConnectThatHangs) {
  proxy.inject(Fault::swallow, "pg_stat_get_activity");
  EXPECT_THROW(transact(pool, hurried, [](Transaction&) {}), DeadlineExceeded);
}

TEST_F(Deadlines, CoverThePoolersQueue) {
  const PgBouncer pooler{1};
  Pool pooled{pooler.conninfo(conninfo)};
  Connection taken = pooled.acquire();
  std::ignore = pooled.acquire();
  taken.exec("BEGIN");
  EXPECT_THROW(transact(pooled, hurried, [](Transaction& tx) { credit(tx, 1); }), DeadlineExceeded);
}

TEST_F(Deadlines, SomeoneElsesCancelIsNotADeadline) {
  const auto work = [](Transaction& tx) {
    tx.exec("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(30)");
  };
  const auto error = thrown_by<Error>([&] { transact(pool, {.deadline = 1min}, work); });
  EXPECT_EQ(error.sqlstate(), "57014");
  EXPECT_FALSE(contains(error.message(), "deadline"));
}

}  // namespace
}  // namespace unknot::test
