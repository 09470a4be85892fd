#include "support/database.hpp"

namespace unknot::test {
namespace {

using FailedAttempts = Database;

TEST_F(FailedAttempts, StopAtTheChosenPointsAndLeaveNothing) {
  create_accounts();
  Pool failing{conninfo,
               {.fail_first_attempts = {FailAt::exec(2), FailAt::exec(9), FailAt::commit()}}};
  std::string trail;
  transact(failing, [&](Transaction& tx) {
    tx.exec("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
    trail += 'a';
    tx.exec("SELECT");
    trail += 'b';
    tx.after_commit([&] { trail += '!'; });
  });
  EXPECT_EQ(trail, "aababab!");
  EXPECT_EQ(balance(1), Decimal{101});
}

TEST_F(FailedAttempts, CannotBeSwallowedAndSpareTheLastAttempt) {
  Pool failing{conninfo, {.fail_first_attempts = {FailAt::exec(1), FailAt::exec(1)}}};
  const auto swallow = [](Transaction& tx) {
    try {
      tx.savepoint([](Transaction& inner) { inner.exec("SELECT"); });
    } catch (const SerializationFailure& failure) {
      EXPECT_TRUE(contains(failure.message(), "fail_first_attempts"));
    }
    return tx.attempt();
  };
  EXPECT_EQ(transact(failing, swallow), 3);
  EXPECT_EQ(transact(failing, {.max_attempts = 2}, swallow), 2);
}

TEST_F(FailedAttempts, DoNotHarmTheLibrarysOwnTransactions) {
  create_accounts();
  Pool failing{conninfo, {.fail_first_attempts = {FailAt::exec(1), FailAt::commit()}}};
  migrate(failing);
  TransferBatcher batcher{failing};
  for (int sent = 0; sent < 6; ++sent) {
    EXPECT_EQ(batcher.transfer({.from = 1, .to = 2, .amount = 1}).outcome,
              TransferOutcome::applied);
  }
  enqueue(failing, {.queue = "q"});
  EXPECT_EQ(transact_once(failing, {"key"}, [](Transaction& tx) { return next_number(tx, "n"); }),
            1);
  EXPECT_EQ(balance(2), Decimal{106});
  EXPECT_EQ(count("unknot.jobs"), 1);
}

}  // namespace
}  // namespace unknot::test
