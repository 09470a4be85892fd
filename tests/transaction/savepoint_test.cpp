#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

using Savepoints = Transactions;

TEST_F(Savepoints, UndoOnlyTheirOwnChangesLocksAndCallbacks) {
  Lines called;
  transact(pool, [&](Transaction& tx) {
    const int value = tx.savepoint([&](Transaction& kept) {
      credit(kept, 1);
      kept.after_commit([&] { called.emplace_back("kept"); });
      const auto failing = [&](Transaction& undone) {
        credit(undone, 2);
        undone.after_commit([&] { called.emplace_back("undone"); });
        undone.exec("SELECT 1 / 0");
      };
      EXPECT_THROW(kept.savepoint(failing), Error);
      return 7;
    });
    EXPECT_EQ(value, 7);
    admin.exec("SELECT FROM accounts WHERE id = 2 FOR UPDATE NOWAIT");
    credit(tx, 3);
  });
  EXPECT_EQ(called, Lines{"kept"});
  EXPECT_EQ(balance(1), 101);
  EXPECT_EQ(balance(2), 100);
  EXPECT_EQ(balance(3), 101);
}

TEST_F(Savepoints, OneThatThrowsBeforeAnyStatementLeavesTheRestIntact) {
  transact(pool, [](Transaction& tx) {
    credit(tx, 1);
    EXPECT_THROW(tx.savepoint([](Transaction&) { throw std::domain_error{"mine"}; }),
                 std::domain_error);
  });
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Savepoints, OneRefusedBeforeItIsSentLeavesTheEarlierOneIntact) {
  transact(pool, [](Transaction& tx) {
    tx.savepoint([](Transaction& inner) { credit(inner, 1); });
    EXPECT_THROW(
        tx.savepoint([](Transaction& inner) { inner.exec("SELECT $1", std::string(1, '\0')); }),
        UsageError);
  });
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Savepoints, AnErrorSwallowedInsideOneStillFailsIt) {
  transact(pool, [](Transaction& tx) {
    const auto swallowing = [](Transaction& inner) {
      credit(inner, 1);
      EXPECT_THROW(inner.exec("SELECT 1 / 0"), Error);
    };
    EXPECT_THROW(tx.savepoint(swallowing), Error);
    credit(tx, 2);
  });
  EXPECT_EQ(balance(1), 100);
  EXPECT_EQ(balance(2), 101);
}

TEST_F(Savepoints, ADeadlockInsideOneRerunsTheWholeTransaction) {
  std::future<void> rival;
  const int attempts = transact(pool, [&](Transaction& tx) {
    if (tx.attempt() == 1) {
      rival = set_up_deadlock(tx);
      EXPECT_THROW(tx.savepoint([](Transaction& inner) { credit(inner, 2); }), Deadlock);
    }
    return tx.attempt();
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(balance(1), 100);
}

}  // namespace
}  // namespace unknot::test
