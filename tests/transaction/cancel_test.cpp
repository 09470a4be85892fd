#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

// Nothing that these tests wait for ever comes, so only the stop token can end them.
class Cancelling : public Transactions {
 protected:
  /// Runs `work` on `on`, and cancels it once `is_waiting`.
  void cancel_when(Pool& on, const std::function<bool()>& is_waiting,
                   const std::function<void(Transaction&)>& work) {
    auto call = in_background([&] { transact(on, options, work); });
    wait_until("it waits", is_waiting);
    source.request_stop();
    call.get();
  }

  std::function<bool()> has_heard(const std::string& event) {
    return [this, event] { return std::ranges::count(recorder->take(), event) > 0; };
  }

  static void credit_one(Transaction& tx) { credit(tx, 1); }

  std::stop_source source;
  TransactOptions options{.first_backoff = 1h, .max_backoff = 1h, .cancel = source.get_token()};
};

TEST_F(Cancelling, EndsALockWaitAndCannotBeSwallowed) {
  const Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  const auto work = [](Transaction& tx) {
    credit(tx, 1);
    EXPECT_THROW(tx.savepoint([](Transaction& inner) { credit(inner, 2); }), Cancelled);
  };
  const auto is_waiting = [&] { return count("pg_locks WHERE NOT granted") > 0; };
  EXPECT_THROW(cancel_when(pool, is_waiting, work), Cancelled);
  admin.exec("SELECT FROM accounts WHERE id = 1 FOR UPDATE");
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Cancelling, EndsThePoolWait) {
  Pool single{conninfo, {.size = 1, .max_wait = 1h, .observer = recorder}};
  const Connection taken = single.acquire();
  EXPECT_THROW(cancel_when(single, has_heard(" attempt 1"), credit_one), Cancelled);
}

TEST_F(Cancelling, EndsAConnectThatHangs) {
  proxy.inject(Fault::swallow, "pg_stat_get_activity");
  EXPECT_THROW(cancel_when(pool, [&] { return proxy.has_struck(); }, credit_one), Cancelled);
}

TEST_F(Cancelling, EndsThePauseAndKeepsTheLastError) {
  const auto work = [](Transaction& tx) { raise(tx, "40P01"); };
  const auto error =
      thrown_by<Cancelled>([&] { cancel_when(pool, has_heard(" retry 40P01"), work); });
  EXPECT_THROW(std::rethrow_exception(error.cause()), Deadlock);
}

TEST_F(Cancelling, KeepsALateCallableFromCommittingAndTheNextFromStarting) {
  const auto work = [&](Transaction& tx) {
    credit(tx, 1);
    EXPECT_TRUE(source.request_stop());
  };
  EXPECT_THROW(transact(pool, options, work), Cancelled);
  EXPECT_THROW(transact(pool, options, work), Cancelled);
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Cancelling, ACommitWithNoAnswerIsStillUnknown) {
  migrate(pool);
  proxy.inject(Fault::swallow, "COMMIT");
  auto call = in_background([&] { transact_once(pool, {"key"}, options, credit_one); });
  wait_until("COMMIT is sent", [&] { return proxy.has_struck(); });
  source.request_stop();
  EXPECT_THROW(call.get(), OutcomeUnknown);
}

}  // namespace
}  // namespace unknot::test
