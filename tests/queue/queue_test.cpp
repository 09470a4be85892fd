#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "queue/fixture.hpp"
#include "support/pgbouncer.hpp"
#include "support/proxy.hpp"

namespace unknot::test {
namespace {

TEST_F(Queue, AWorkerRidesOutACutInItsFirstStatement) {
  add();
  Proxy proxy{shared_server()};
  proxy.inject(Fault::cut_after, "lease_ends_at");
  Pool proxied{proxy.conninfo(conninfo)};
  work(proxied, {.queue = "q", .until_empty = true}, [](Job& /*job*/) {});
  EXPECT_TRUE(proxy.has_struck());
  EXPECT_EQ(jobs("state = 'completed'"), 1);
}

TEST_F(Queue, HeartbeatsGoOnWhileAnOutcomeWaitsForALock) {
  const std::int64_t locked = add();
  add();
  options.concurrency = 2;
  options.lease = 3s;
  std::optional<Connection> holder;
  std::atomic<bool> may_end = false;
  const std::jthread worker = start([&](Job& job) {
    if (job.id() == locked) {
      holder = holding("SELECT FROM unknot.jobs WHERE id = 1 FOR UPDATE");
    } else {
      wait_until("it may end", [&] { return may_end.load(); });
    }
  });
  wait_for_waiters();
  wait_for_jobs(1, "id = 2 AND lease_ends_at > started_at + '3.5 s'");
  admin.exec("SELECT pg_terminate_backend(unnest(pg_blocking_pids(pid))) FROM pg_stat_activity");
  may_end = true;
  wait_for_jobs(2, "state = 'completed' AND attempts = 1");
}

TEST_F(Queue, TwoLostLeasesCostNoAttempt) {
  add({.max_attempts = 2});
  add({.max_attempts = 1});
  admin.exec(R"(UPDATE unknot.jobs SET state = 'running', attempts = 3, lost_leases = 2,
                                       worker = 'gone', lease_ends_at = now())");
  drain([](Job& /*job*/) {});
  EXPECT_EQ(jobs("(id, state) IN ((1, 'completed'), (2, 'dead'))"), 2);
}

TEST_F(Queue, AJobExistsOnlyIfItsTransactionCommits) {
  const auto add_then_fail = [](Transaction& tx) {
    enqueue(tx, {.queue = "q"});
    if (tx.attempt() <= 3) {
      tx.exec("DO 'BEGIN RAISE serialization_failure; END'");
    }
  };
  EXPECT_THROW(transact(pool, {.max_attempts = 1}, add_then_fail), SerializationFailure);
  EXPECT_EQ(jobs("true"), 0);
  transact(pool, add_then_fail);
  EXPECT_EQ(jobs("true"), 1);
}

TEST_F(Queue, ABadJobIsRefusedWithItsWholeBatch) {
  const std::vector<NewJob> bad{
      {.queue = "q", .payload = "{"},
      {.queue = ""},
      {.queue = "q", .max_attempts = 0},
      {.queue = "q", .payload = std::string(NewJob::max_payload_size + 1, '1')}};
  for (const NewJob& job : bad) {
    std::vector<NewJob> batch(6000, {.queue = "q"});
    batch.push_back(job);
    EXPECT_THROW(transact(pool, [&](Transaction& tx) { enqueue_all(tx, batch); }), UsageError);
  }
  EXPECT_EQ(jobs("true"), 0);
}

TEST_F(Queue, RunsByPriorityThenAgeAndNeverEarly) {
  add({.payload = "5", .priority = -9, .delay = 1s});
  add({.payload = "3"});
  add({.payload = "4"});
  add({.payload = "2", .run_at = Timestamp{}});
  add({.payload = "1", .priority = -1});
  std::string order;
  drain([&](Job& job) { order += job.payload(); });
  std::erase(order, '5');
  EXPECT_EQ(order, "1234");
  EXPECT_EQ(jobs("state = 'completed' AND attempts = 1 AND worker <> '' AND run_at <= started_at "
                 "AND started_at <= finished_at"),
            5);
}

TEST_F(Queue, CarriesPayloadsOfEverySizeAndAnyResult) {
  for (const std::size_t size : {1U, 1000U, 100'000U}) {
    add({.payload = std::string(size, '7')});
  }
  drain([](Job& job) {
    job.set_result(std::to_string(job.payload().size()) + std::string{"é\0\xFF", 4});
  });
  EXPECT_EQ(jobs("result = length(payload::text) || 'é' || repeat('?', 2)"), 3);
}

TEST_F(Queue, ADedupKeyLastsUntilItsJobEnds) {
  add({.dedup_key = "k"});
  EXPECT_FALSE(enqueue(pool, {.queue = "q", .dedup_key = "k"}));
  drain([](Job& /*job*/) {});
  EXPECT_TRUE(enqueue(pool, {.queue = "q", .dedup_key = "k"}));
}

TEST_F(Queue, AnOrderingKeyRunsOneAtATimeAcrossWorkersAndFailures) {
  std::mutex mutex;
  std::map<char, std::vector<std::int64_t>> events;
  const Handler note = [&](Job& job) {
    for (int edge = 0; edge < 2; ++edge) {
      std::this_thread::yield();
      const std::scoped_lock lock{mutex};
      events[job.payload().front()].push_back(job.id());
    }
    if (job.id() % 7 == 0 && job.attempt() == 1) {
      throw std::runtime_error{"once"};
    }
  };
  options.concurrency = 4;
  std::array workers{start(note), start(note)};
  for (int index = 0; index < 90; ++index) {
    add({.payload = std::to_string(index % 3), .ordering_key = std::to_string(index % 3)});
  }
  wait_for_jobs(90, "state = 'completed'");
  workers = {};
  for (const auto& [key, ids] : events) {
    EXPECT_TRUE(std::ranges::is_sorted(ids)) << key;
  }
}

TEST_F(Queue, FailuresEndDeadWithTheirErrorAndStarveNothing) {
  add({.payload = "1", .max_attempts = 3});
  add({.payload = "2"});
  add({.payload = "3", .max_attempts = 1, .time_limit = 20ms});
  add_many(20);
  std::set<std::string> keys;
  drain([&](Job& job) {
    if (job.payload() == "1") {
      keys.insert(job.key());
      throw std::runtime_error{"card declined"};
    }
    if (job.payload() == "2") {
      throw PermanentFailure{"no such customer"};
    }
    if (job.payload() == "3") {
      wait_for_stop(job);
    }
  });
  EXPECT_EQ(keys.size(), 1);
  EXPECT_EQ(jobs("state = 'dead' AND (attempts, last_error) IN ((3, 'card declined'), (1, 'no such "
                 "customer'), (1, 'it ran past its time limit'))"),
            3);
  EXPECT_EQ(jobs("state = 'completed'"), 20);
}

TEST_F(Queue, ALongJobKeepsItsLeaseAndALostOneCannotComplete) {
  add();
  options.lease = 1s;
  std::promise<bool> was_fenced;
  std::jthread worker = start([&](Job& job) {
    wait_for_stop(job);
    try {
      transact(pool, [&](Transaction& tx) { job.complete(tx); });
    } catch (const LeaseLost&) {
      was_fenced.set_value(true);
    }
  });
  wait_for_jobs(1, "attempts = 1 AND state = 'running' AND started_at < now() - interval '1.5 s'");
  admin.exec(
      "UPDATE unknot.jobs SET claim = 1, worker = 'another', lease_ends_at = now() + '1 hour'");
  EXPECT_EQ(was_fenced.get_future().wait_for(30s), std::future_status::ready);
  worker = {};
  EXPECT_EQ(jobs("state = 'running' AND worker = 'another'"), 1);
}

TEST_F(Queue, SlowJobsAreNotHoardedAndShutdownReturnsTheRest) {
  add_many(1000);
  options.grace = 0ms;
  std::jthread worker = start([](Job& job) {
    if (job.id() > 500) {
      wait_for_stop(job);
    }
  });
  wait_for_jobs(500, "state = 'completed'");
  wait_for_jobs(1, "state = 'running'");
  worker = {};
  EXPECT_EQ(jobs("state = 'waiting' AND attempts = 0"), 500);
}

TEST_F(Queue, AnIdleWorkerIsWokenWithoutPolling) {
  options.poll_interval = 1h;
  const std::jthread worker = start([](Job& /*job*/) {});
  for (int round = 1; round <= 4; ++round) {
    wait_until("it is idle", [&] { return asks_for_notifications(); });
    add({.ordering_key = round == 3 ? std::optional{"k"} : std::nullopt});
    wait_for_jobs(round, "state = 'completed'");
  }
}

TEST_F(Queue, AWorkerThatFallsIdleFindsWhatWasAddedUnannounced) {
  options.poll_interval = 1h;
  options.concurrency = 1;
  std::atomic<bool> may_end = false;
  const std::jthread worker = start(
      [&](Job& /*job*/) { wait_until("the others are added", [&] { return may_end.load(); }); });
  wait_until("it is idle", [&] { return asks_for_notifications(); });
  add();
  wait_for_jobs(1, "state = 'running'");
  wait_until("it is busy", [&] { return !asks_for_notifications(); });
  add({.ordering_key = "k"});
  add({.delay = 50ms});
  may_end = true;
  wait_for_jobs(3, "state = 'completed'");
}

TEST_F(Queue, AWorkerThatStartsDuringAnEnqueueFindsItsJob) {
  options.poll_interval = 1h;
  Connection enqueuer = holding("SELECT unknot.enqueue('q')");
  const std::jthread worker = start([](Job& /*job*/) {});
  wait_until("it has asked for notifications in vain", [&] {
    return count("pg_stat_activity WHERE state = 'idle' AND query LIKE '%pg_try_advisory_lock(%'") >
           0;
  });
  enqueuer.exec("COMMIT");
  wait_for_jobs(1, "state = 'completed'");
}

TEST_F(Queue, FindsAJobThatCommitsBehindItsCursor) {
  Connection late = holding("SELECT unknot.enqueue('q')");
  add_many(300);
  const std::jthread worker = start([](Job& /*job*/) {});
  wait_for_jobs(300, "state = 'completed'");
  late.exec("COMMIT");
  wait_for_jobs(301, "state = 'completed'");
}

TEST_F(Queue, PrunesByAge) {
  add_many(4);
  admin.exec(
      R"(UPDATE unknot.jobs SET state = (ARRAY['completed', 'completed', 'dead', 'dead'])[id],
                  finished_at = now() - (ARRAY[8, 6, 8, 31])[id] * interval '1 day')");
  drain([](Job& /*job*/) {});
  EXPECT_EQ(admin.exec("SELECT id FROM unknot.jobs ORDER BY id").column<int>(),
            (std::vector{2, 3}));
}

TEST_F(Queue, WorksBehindAPooler) {
  const PgBouncer pooler{2};
  Pool pooled{pooler.conninfo(conninfo)};
  const std::jthread worker{
      [&](const std::stop_token& stop) { work(pooled, options, [](Job& /*job*/) {}, stop); }};
  for (int round = 1; round <= 3; ++round) {
    enqueue(pooled, {.queue = "q"});
    wait_for_jobs(round, "state = 'completed'");
  }
}

TEST_F(Queue, SaysWhenTheSchemaIsMissing) {
  admin.exec("DROP SCHEMA unknot CASCADE");
  EXPECT_THROW(add(), SchemaMismatch);
  EXPECT_THROW(drain([](Job& /*job*/) {}), SchemaMismatch);
}

}  // namespace
}  // namespace unknot::test
