#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

using Retries = Transactions;

TEST_F(Retries, ADeadlockRerunsTheWholeTransaction) {
  std::future<void> rival;
  transact(pool, {.name = "pay"}, [&](Transaction& tx) {
    if (tx.attempt() == 1) {
      rival = set_up_deadlock(tx);
    } else {
      rival.get();
    }
    credit(tx, 2);
  });
  EXPECT_EQ(recorder->take(), (Lines{"pay attempt 1", "pay retry 40P01", "pay attempt 2"}));
  EXPECT_EQ(balance(1), 100);
  EXPECT_EQ(balance(2), 101);
}

TEST_F(Retries, ADeadlockAtCommitIsRetried) {
  defer_a_check_of_accounts();
  std::future<void> rival;
  transact(pool, {.name = "t"}, [&](Transaction& tx) {
    if (tx.attempt() == 1) {
      rival = set_up_deadlock(tx);
    }
    tx.exec("INSERT INTO entries VALUES (2)");
  });
  EXPECT_EQ(recorder->take(), (Lines{"t attempt 1", "t retry 40P01", "t attempt 2"}));
  EXPECT_EQ(count("entries"), 1);
}

TEST_F(Retries, ASerializationFailureIsRetried) {
  transact(pool, {.name = "t", .isolation = Isolation::repeatable_read}, [&](Transaction& tx) {
    tx.exec("SELECT FROM accounts");
    if (tx.attempt() == 1) {
      admin.exec("UPDATE accounts SET balance = 200 WHERE id = 1");
    }
    credit(tx, 1);
  });
  EXPECT_EQ(recorder->take(), (Lines{"t attempt 1", "t retry 40001", "t attempt 2"}));
  EXPECT_EQ(balance(1), 201);
}

TEST_F(Retries, ASerializationFailureAtCommitIsRetried) {
  int bodies_finished = 0;
  transact(pool, {.isolation = Isolation::serializable}, [&](Transaction& tx) {
    tx.exec("SELECT sum(balance) FROM accounts");
    credit(tx, 1);
    if (tx.attempt() == 1) {
      admin.exec_script(R"(BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(balance) FROM accounts;
                           UPDATE accounts SET balance = 0 WHERE id = 2; COMMIT)");
    }
    ++bodies_finished;
  });
  EXPECT_EQ(bodies_finished, 2);
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Retries, ADeadlockIsRetriedThoughTheCallableHidesIt) {
  const int attempts = transact(pool, [](Transaction& tx) {
    try {
      if (tx.attempt() < 3) {
        raise(tx, "40P01");
      }
    } catch (const Error&) {
      if (tx.attempt() == 1) {
        throw std::runtime_error{"wrapped"};
      }
    }
    return tx.attempt();
  });
  EXPECT_EQ(attempts, 3);
}

TEST_F(Retries, LockErrorsAreDistinctAndRetriedOnlyIfAsked) {
  Connection holder = holding("SELECT FROM accounts FOR UPDATE");
  const auto wait = [](Transaction& tx) { credit(tx, 1); };
  const auto nowait = [](Transaction& tx) { tx.exec("SELECT FROM accounts FOR UPDATE NOWAIT"); };
  EXPECT_THROW(transact(pool, {.lock_timeout = 10ms}, wait), LockTimeout);
  EXPECT_THROW(transact(pool, nowait), LockNotAvailable);
  EXPECT_TRUE(recorder->delays().empty());

  transact(pool, {.lock_timeout = 10ms, .retry_busy_locks = true}, [&](Transaction& tx) {
    if (tx.attempt() == 3) {
      holder.exec("COMMIT");
    }
    tx.attempt() == 1 ? nowait(tx) : wait(tx);
  });
  EXPECT_EQ(recorder->delays().size(), 2);
}

TEST_F(Retries, BackoffGrowsWithJitterAndTheLastErrorSurvives) {
  const TransactOptions options{.max_attempts = 6, .first_backoff = 2ms, .max_backoff = 8ms};
  const auto work = [](Transaction& tx) { raise(tx, tx.attempt() < 6 ? "40001" : "40P01"); };
  EXPECT_EQ(thrown_by<Deadlock>([&] { transact(pool, options, work); }).message(), "on purpose");

  const std::vector ceilings{2000us, 4000us, 8000us, 8000us, 8000us};
  const auto delays = recorder->delays();
  ASSERT_EQ(delays.size(), ceilings.size());  // none after the last attempt
  for (std::size_t retry = 0; retry < delays.size(); ++retry) {
    EXPECT_LE(delays[retry], ceilings[retry]);
    EXPECT_GE(delays[retry], ceilings[retry] / 2);
  }
  EXPECT_NE(delays, ceilings);
}

TEST_F(Retries, NoConnectionIsHeldDuringTheBackoff) {
  struct Borrower : Observer {
    Pool* pool = nullptr;
    int borrowed = 0;
    void on_retry(const RetryEvent& /*event*/) noexcept override {
      EXPECT_NO_THROW(borrowed += pool->acquire().exec("SELECT 1").value<int>());
    }
  };
  const auto borrower = std::make_shared<Borrower>();
  Pool single{conninfo, {.size = 1, .max_wait = 0ms, .observer = borrower}};
  borrower->pool = &single;
  transact(single, [](Transaction& tx) { tx.attempt() == 1 ? raise(tx, "40001") : credit(tx, 1); });
  EXPECT_EQ(borrower->borrowed, 1);
}

TEST_F(Retries, AConnectionCutBeforeCommitIsRetried) {
  for (const Fault fault : {Fault::cut_before, Fault::cut_after, Fault::strand}) {
    proxy.inject(fault, "SELECT 'trap'");
    const int attempts = transact(pool, {.deadline = 20s}, [](Transaction& tx) {
      credit(tx, 1);  // a stranded server process keeps this lock until it is ended
      tx.exec("SELECT 'trap'");
      return tx.attempt();
    });
    EXPECT_EQ(attempts, 2);
  }
  EXPECT_EQ(balance(1), 103);
}

TEST_F(Retries, AStrandedServerProcessIsEndedEvenInMidStatement) {
  proxy.inject(Fault::strand_running, "pg_sleep");
  transact(pool, {.deadline = 20s}, [](Transaction& tx) {
    credit(tx, 1);
    tx.exec("SELECT pg_sleep($1)", tx.attempt() == 1 ? 600 : 0);
  });
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Retries, ASessionKilledJustBeforeCommitIsRetried) {
  pool = Pool{conninfo, {.observer = recorder}};  // the proxy would relay the news late
  transact(pool, {.name = "t"}, [&](Transaction& tx) {
    credit(tx, 1);
    if (tx.attempt() == 1) {
      admin.exec("SELECT pg_terminate_backend($1, 10000)",
                 tx.exec("SELECT pg_backend_pid()").value<int>());
    }
  });
  EXPECT_EQ(recorder->take(), (Lines{"t attempt 1", "t retry 57P01", "t attempt 2"}));
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Retries, ALostCommitIsUnknownAndNeverRerun) {
  int runs = 0;
  const auto work = [&](Transaction& tx) {
    ++runs;
    credit(tx, 1);
    tx.after_commit([] { ADD_FAILURE() << "nobody knows that this committed"; });
  };
  proxy.inject(Fault::cut_before, "COMMIT");
  EXPECT_THROW(transact(pool, work), OutcomeUnknown);
  EXPECT_EQ(balance(1), 100);
  proxy.inject(Fault::cut_after, "COMMIT");
  EXPECT_THROW(transact(pool, work), OutcomeUnknown);
  EXPECT_EQ(balance(1), 101);
  EXPECT_EQ(runs, 2);
}

}  // namespace
}  // namespace unknot::test
