// A commit is reported as what it was, whatever strikes while it runs.
#include <thread>

#include "support/database.hpp"

namespace unknot::test {
namespace {

constexpr std::string_view two_accounts =
    "CREATE TABLE accounts (id int PRIMARY KEY, balance int); "
    "INSERT INTO accounts VALUES (1, 1000), (2, 0)";

/// A commit sleeps for 100 ms, deaf to signals. Logging its duration then takes them up, after the
/// tag COMMIT has been sent.
class SlowCommits : public testing::Test {
 protected:
  SlowCommits() {
    Pool quick{server.conninfo()};
    migrate(quick);
    admin.exec_script(two_accounts);
  }

  /// Pays until two payments are acknowledged. On a stalled machine others may fail or be in doubt.
  void expect_true_answers(const std::function<void()>& pay) {
    int acknowledged = 0;
    wait_until("two are acknowledged", [&] {
      std::ignore = pool.acquire();
      const int before = paid();
      try {
        pay();
        ++acknowledged;
        EXPECT_EQ(paid(), before + 1);
      } catch (const OutcomeUnknown&) {
        return false;
      } catch (const Error& error) {
        EXPECT_EQ(paid(), before) << error.what();
      }
      return acknowledged == 2 || HasFailure();
    });
  }

  /// Waits for a commit that is still under way.
  int paid() {
    return admin.exec("SELECT balance FROM accounts WHERE id = 2 FOR SHARE").value<int>();
  }

  /// Calls `function`, such as pg_cancel_backend, on each session that is in its COMMIT.
  std::jthread signal_commits(const std::string& function) {
    return std::jthread{[this, function](const std::stop_token& done) {
      Connection signaller{server.conninfo()};
      wait_until("the test is over", [&] {
        signaller.exec("SELECT " + function + R"((pid) FROM pg_stat_activity
                        WHERE query = 'COMMIT' AND state = 'active' AND query_start < now() - '30 ms'::interval)");
        return done.stop_requested();
      });
    }};
  }

  static void pay_one(Transaction& tx) {
    tx.exec("UPDATE accounts SET balance = balance + 1 WHERE id = 2");
  }

  tool::PrivateServer server{{.durable = true}};
  Connection admin{server.conninfo()};
  Pool pool{server.conninfo() +
            " options='-ccommit_delay=100000 -ccommit_siblings=0 -clog_min_duration_statement=50'"};
};

TEST_F(SlowCommits, ALateSignalDoesNotUndoTheTag) {
  expect_true_answers([&] { transact(pool, {.deadline = 70ms}, pay_one); });

  TransferBatcher batcher{pool, {}, {.deadline = 70ms}};
  expect_true_answers([&] { std::ignore = batcher.transfer({.from = 1, .to = 2, .amount = 1}); });

  for (const char* function : {"pg_cancel_backend", "pg_terminate_backend"}) {
    const std::jthread signaller = signal_commits(function);
    expect_true_answers([&] { transact(pool, pay_one); });
  }
}

/// Its standby never comes. Only sessions that ask for synchronous_commit wait for it.
class AbsentStandby : public testing::Test {
 protected:
  AbsentStandby() {
    migrate(local);
    local.acquire().exec_script(two_accounts);
  }

  /// Cancels the wait for the standby of the one commit in `work`.
  void expect_unknown_when_cancelled(const std::function<void()>& work) {
    auto committing = in_background(work);
    wait_until("it waits for the standby", [&] {
      return !local.acquire()
                  .exec(
                      "SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                      "WHERE wait_event = 'SyncRep'")
                  .empty();
    });
    EXPECT_TRUE(contains(thrown_by<OutcomeUnknown>([&] { committing.get(); }).what(), "standby"));
  }

  tool::PrivateServer server{
      {.settings = {{"synchronous_standby_names", "absent"}, {"synchronous_commit", "local"}}}};
  Pool local{server.conninfo()};
  Pool replicated{server.conninfo() + " options=-csynchronous_commit=on"};
  Pool unwarned{server.conninfo() +
                " options='-csynchronous_commit=on -cclient_min_messages=error'"};
};

TEST_F(AbsentStandby, ACancelledWaitIsUnknownThoughWarningsAreHidden) {
  const auto write = [](Transaction& tx) { tx.exec("UPDATE accounts SET balance = balance"); };
  EXPECT_THROW(transact(unwarned, {.deadline = 1s}, write), OutcomeUnknown);
  expect_unknown_when_cancelled([&] {
    transact(replicated, [&](Transaction& tx) {
      tx.exec("SET LOCAL client_min_messages = error");
      write(tx);
    });
  });
  expect_unknown_when_cancelled(
      [&] { std::ignore = TransferBatcher{unwarned}.transfer({.from = 1, .to = 2, .amount = 1}); });
  expect_unknown_when_cancelled([&] { enqueue(unwarned, {.queue = "q"}); });
  expect_unknown_when_cancelled([&] { SessionLock{unwarned, "leader", {.fencing = true}}; });
  expect_unknown_when_cancelled([&] { replicated.acquire().exec("DELETE FROM accounts"); });
  EXPECT_EQ(unwarned.acquire().exec("SHOW client_min_messages").value<std::string>(), "error");
}

TEST_F(AbsentStandby, ARepeatDoesNotVouchForACommitThatItLacks) {
  const auto once = [](Pool& pool) { transact_once(pool, {"key"}, [](Transaction& /*tx*/) {}); };
  const auto pay = [](Pool& pool) {
    transact(pool, [](Transaction& tx) {
      EXPECT_TRUE(transfer(tx, {}, {.from = 1, .to = 2, .amount = 1, .id = "id"}).ok());
    });
  };
  once(local);
  pay(local);
  expect_unknown_when_cancelled([&] { once(unwarned); });
  expect_unknown_when_cancelled([&] { pay(unwarned); });
}

}  // namespace
}  // namespace unknot::test
