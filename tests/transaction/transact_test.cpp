#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

TEST_F(Transactions, CommitAndReturnTheCallablesValue) {
  const auto value = transact(pool, [](Transaction& tx) {
    credit(tx, 1);
    return std::make_unique<int>(7);
  });
  EXPECT_EQ(*value, 7);
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Transactions, RollBackWhenTheCallableThrows) {
  const auto work = [](Transaction& tx) {
    credit(tx, 1);
    throw std::domain_error{"mine"};
  };
  EXPECT_THROW(transact(pool, {.name = "t"}, work), std::domain_error);
  EXPECT_EQ(balance(1), 100);
  EXPECT_EQ(recorder->take(), Lines{"t attempt 1"});
}

TEST_F(Transactions, SendBeginAndSettingsWithTheFirstStatement) {
  std::ignore = pool.acquire();
  proxy.take_requests();
  const TransactOptions options{
      .isolation = Isolation::serializable, .read_only = true, .lock_timeout = 1500ms};
  const auto settings = transact(pool, options, [](Transaction& tx) {
    return tx
        .exec(
            "SELECT concat_ws(' ', current_setting('transaction_isolation'), "
            "current_setting('transaction_read_only'), current_setting('lock_timeout'))")
        .value<std::string>();
  });
  EXPECT_EQ(settings, "serializable on 1500ms");
  EXPECT_EQ(proxy.take_requests().size(), 2);
  EXPECT_EQ(pool.acquire().exec("SHOW lock_timeout").value<std::string>(), "0");
}

TEST_F(Transactions, ASwallowedErrorNeverLooksCommitted) {
  bool called_back = false;
  const auto work = [&](Transaction& tx) {
    credit(tx, 1);
    tx.after_commit([&] { called_back = true; });
    EXPECT_THROW(tx.exec("SELECT 1 / 0"), Error);
  };
  EXPECT_EQ(thrown_by<Error>([&] { transact(pool, work); }).sqlstate(), "22012");
  EXPECT_EQ(balance(1), 100);
  EXPECT_FALSE(called_back);
}

TEST_F(Transactions, TheCallableMayNotEndTheTransactionItself) {
  for (const char* ending : {"ROLLBACK", "COMMIT", "ROLLBACK AND CHAIN"}) {
    const auto work = [&](Transaction& tx) {
      EXPECT_THROW(tx.exec(ending), UsageError);
      credit(tx, 1);
    };
    EXPECT_THROW(transact(pool, work), UsageError) << ending;
  }
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Transactions, ASecondTransactOnTheSamePoolIsAnError) {
  const auto inner = [](Transaction& tx) { credit(tx, 1); };
  const auto error =
      thrown_by<UsageError>([&] { transact(pool, [&](Transaction&) { transact(pool, inner); }); });
  EXPECT_TRUE(contains(error.hint(), "savepoint"));
  EXPECT_EQ(balance(1), 100);

  Pool other{conninfo};
  transact(pool, [&](Transaction&) { transact(other, inner); });
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Transactions, CallbacksRunOnceForTheAttemptThatCommitted) {
  Pool single{conninfo, {.size = 1, .max_wait = 0ms}};
  std::vector<int> called;
  transact(single, [&](Transaction& tx) {
    tx.after_commit([&, attempt = tx.attempt()] {
      called.push_back(attempt);
      transact(single, [](Transaction& later) { credit(later, 2); });
    });
    if (tx.attempt() < 3) {
      raise(tx, "40001");
    }
  });
  EXPECT_EQ(called, std::vector{3});
  EXPECT_EQ(balance(2), 101);
}

TEST_F(Transactions, AFailingCallbackStopsNoOtherAndRerunsNothing) {
  bool second_ran = false;
  const auto work = [&](Transaction& tx) {
    credit(tx, 1);
    tx.after_commit([] { throw Deadlock{{.message = "elsewhere"}}; });
    tx.after_commit([&] { second_ran = true; });
  };
  EXPECT_TRUE(
      contains(thrown_by<CallbackFailed>([&] { transact(pool, work); }).what(), "elsewhere"));
  EXPECT_TRUE(second_ran);
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Transactions, BadOptionsAreRefused) {
  const auto work = [](Transaction&) {};
  EXPECT_THROW(transact(pool, {.lock_timeout = 0ms}, work), UsageError);
  EXPECT_THROW(transact(pool, {.max_attempts = 0}, work), UsageError);
  EXPECT_THROW(transact(pool, {.max_attempts = -1}, work), UsageError);
  EXPECT_THROW(transact(pool, {.deadline = 0ms}, work), DeadlineExceeded);
}

}  // namespace
}  // namespace unknot::test
