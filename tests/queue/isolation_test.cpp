// Job::complete() in a transaction whose snapshot is older than the job's last heartbeat.
#include <atomic>

#include <libpq-fe.h>

#include "support/database.hpp"

namespace unknot::test {
namespace {

class Completing : public Database {
 protected:
  Completing() {
    migrate(pool);
    admin.exec("CREATE TABLE effects (job bigint)");
  }

  void add_jobs(int jobs) {
    admin.exec("SELECT count(unknot.enqueue('q', max_attempts => 3)) FROM generate_series(1, $1)",
               jobs);
    admin.exec("ANALYZE unknot.jobs");
  }

  /// A transaction that spans more than two heartbeats.
  static void work_slowly(Transaction& tx, Job& job) {
    tx.exec("INSERT INTO effects SELECT $1 FROM pg_sleep(0.9)", job.id());
    job.complete(tx);
  }

  void expect_each_done_once(int jobs, int attempts) {
    EXPECT_EQ(count("unknot.jobs WHERE state = 'completed' AND lost_leases = 0 AND attempts = " +
                    std::to_string(attempts)),
              jobs);
    EXPECT_EQ(count("effects"), jobs);
  }

  WorkerOptions options{.queue = "q",
                        .concurrency = 4,
                        .lease = 1200ms,
                        .poll_interval = 20ms,
                        .first_backoff = 1ms,
                        .until_empty = true};
};

TEST_F(Completing, HeartbeatsCostASlowTransactionOneRerun) {
  add_jobs(2);
  work(pool, options, [&](Job& job) {
    const auto level = job.id() == 1 ? Isolation::repeatable_read : Isolation::serializable;
    transact(pool, {.isolation = level, .max_attempts = 2},
             [&](Transaction& tx) { work_slowly(tx, job); });
  });
  expect_each_done_once(2, 1);
}

TEST_F(Completing, ATransactionThatIsNotRerunSucceedsInTheJobsNextAttempt) {
  add_jobs(1);
  work(pool, options, [&](Job& job) {
    const std::unique_ptr<PGconn, decltype(&PQfinish)> own{PQconnectdb(conninfo.c_str()),
                                                           &PQfinish};
    PQclear(PQexec(own.get(), "BEGIN ISOLATION LEVEL REPEATABLE READ"));
    BorrowedTransaction tx{own.get()};
    work_slowly(tx, job);
    PQclear(PQexec(own.get(), "COMMIT"));
  });
  expect_each_done_once(1, 2);
}

TEST_F(Completing, SerializableHandlersDoNotFailEachOther) {
  add_jobs(2);
  options.lease = 30s;
  std::atomic<int> completing = 0;
  work(pool, options, [&](Job& job) {
    transact(pool, {.isolation = Isolation::serializable, .max_attempts = 1}, [&](Transaction& tx) {
      tx.exec("INSERT INTO effects VALUES ($1)", job.id());
      ++completing;
      wait_until("both have a snapshot", [&] { return completing >= 2; });
      wait_until("it is this job's turn", [&] {
        return pool.acquire().exec("SELECT count(*) + 1 FROM effects").value<int>() >= job.id();
      });
      job.complete(tx);
      EXPECT_EQ(tx.exec("SHOW enable_seqscan").value<std::string>(), "on");
    });
  });
  expect_each_done_once(2, 1);
}

TEST_F(Completing, AJobThatWasTakenAfterTheSnapshotIsLost) {
  add_jobs(1);
  work(pool, options, [&](Job& job) {
    const auto complete = [&](Transaction& tx) {
      tx.exec("INSERT INTO effects VALUES ($1)", job.id());
      pool.acquire().exec(
          "UPDATE unknot.jobs SET state = 'cancelled', claim = NULL, finished_at = now()");
      job.complete(tx);
    };
    EXPECT_THROW(transact(pool, {.isolation = Isolation::repeatable_read}, complete), LeaseLost);
  });
  EXPECT_EQ(count("effects"), 0);
}

}  // namespace
}  // namespace unknot::test
