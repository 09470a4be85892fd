#include "queue/fixture.hpp"

namespace unknot::test {
namespace {

class QueueLimits : public Queue {
 protected:
  void limit(QueueLimit wanted) {
    wanted.queue = "q";
    committed([&](Transaction& tx) { set_limit(tx, wanted); });
  }

  void add_for(const std::string& key, int many) {
    admin.exec(
        "SELECT count(unknot.enqueue('q', limit_key => nullif($1, ''))) "
        "FROM generate_series(1, $2)",
        key, many);
  }

  /// The keys of the jobs that one claim gets, sorted.
  std::string claimed_keys(int wanted) {
    const auto ids =
        admin.exec("SELECT id FROM unknot.claim('q', $1)", wanted).column<std::int64_t>();
    return admin
        .exec(
            "SELECT coalesce(string_agg(coalesce(nullif(limit_key, ''), '-'), '' ORDER BY "
            "limit_key), '') "
            "FROM unknot.jobs WHERE id = ANY ($1)",
            ids)
        .value<std::string>();
  }
};

TEST_F(QueueLimits, KeysTakeTurnsWithinTheirLimits) {
  add_for("a", 500);
  add_for("", 5);
  add_for("b", 5);
  add_for("c", 5);
  limit({.limit_key = "*", .running = 2});
  limit({.limit_key = "c", .running = 3});
  limit({.running = 11});
  EXPECT_EQ(claimed_keys(4), "-abc");
  EXPECT_EQ(claimed_keys(100), "---abcc");
  EXPECT_EQ(claimed_keys(100), "");
  admin.exec("SELECT unknot.complete(id, claim) FROM unknot.jobs WHERE id = 1");
  EXPECT_EQ(claimed_keys(100), "a");

  limit({});
  limit({.limit_key = "*"});
  EXPECT_EQ(claimed_keys(6).size(), 6U);
  limit({.limit_key = "c"});
  EXPECT_EQ(count("unknot.limits"), 0);
  EXPECT_THROW(limit({.running = -1}), UsageError);
}

TEST_F(QueueLimits, AJobAddedWhileTheLimitWasBeingSetStillRuns) {
  Connection late = holding("SELECT unknot.enqueue('q')");
  limit({.running = 1});
  late.exec("COMMIT");
  EXPECT_EQ(claimed_keys(1), "-");
}

TEST_F(QueueLimits, AReadyJobIsFoundPastThousandsOfKeysAtTheirLimit) {
  limit({.limit_key = "*", .running = 0});
  limit({.limit_key = "z", .running = 3});
  admin.exec(
      "SELECT count(unknot.enqueue('q', limit_key => 'k' || n)) "
      "FROM generate_series(1, 2000) AS n");
  add_for("z", 5);
  EXPECT_EQ(claimed_keys(10), "zzz");
}

TEST_F(QueueLimits, AJobFromBeforeTheLimitRunsWhenItIsRetried) {
  const std::int64_t old = add();
  committed([&](Transaction& tx) { cancel_job(tx, old); });
  limit({.limit_key = "a", .running = 0});
  add_for("a", 100);
  committed([&](Transaction& tx) { retry_job(tx, old); });
  EXPECT_EQ(claimed_keys(10), "-");
}

TEST_F(QueueLimits, AJobClaimedWhileTheLimitWasBeingSetCounts) {
  add_many(2);
  Connection late = holding("SELECT unknot.claim('q')");
  limit({.running = 1});
  late.exec("COMMIT");
  EXPECT_EQ(claimed_keys(1), "");
}

TEST_F(QueueLimits, SettingALimitAndThenAScheduleDoesNotDeadlockWithAClaim) {
  const std::string schedule = "SELECT unknot.set_schedule('q', 's', every => '1 hour')";
  limit({.running = 1});
  admin.exec(schedule);
  admin.exec("UPDATE unknot.schedules SET next_at = now()");
  Connection starting = holding("SELECT unknot.set_limit('q', 2)");
  const std::jthread worker{[&] { pool.acquire().exec("SELECT unknot.claim('q')"); }};
  wait_until("the claim waits", [&] { return count("pg_locks WHERE NOT granted") > 0; });
  starting.exec("SET LOCAL lock_timeout = '500 ms'");
  EXPECT_NO_THROW(starting.exec(schedule));
  starting.exec("COMMIT");
}

TEST_F(QueueLimits, HoldAcrossWorkers) {
  limit({.running = 3});
  limit({.limit_key = "a", .per_second = 60});
  add_for("a", 75);
  add_for("b", 60);
  options.concurrency = 4;
  std::atomic<int> at_once = 0;
  const auto handler = [&](Job& /*job*/) {
    EXPECT_LE(++at_once, 3);
    pool.acquire().exec("SELECT pg_sleep(0.002)");
    --at_once;
  };
  const std::jthread first = start(handler);
  const std::jthread second = start(handler);
  wait_for_jobs(135, "state = 'completed'");
  EXPECT_GE(ask<double>(R"(date_part('epoch', min(span)) FROM (
    SELECT started_at - lag(started_at, 60) OVER (ORDER BY started_at) AS span
    FROM unknot.jobs WHERE limit_key = 'a') AS spans)"),
            1.0);
}

TEST_F(QueueLimits, APausedQueueStartsNothingUntilItIsResumed) {
  const auto pause = [&](bool paused) {
    committed([&](Transaction& tx) { set_paused(tx, "q", paused); });
  };
  const std::jthread worker = start([](Job& /*job*/) {});
  add();
  wait_for_jobs(1, "state = 'completed'");
  pause(true);
  add();
  add({.delay = 100ms});
  wait_for_jobs(2, "state = 'waiting'");  // so the worker has been round since
  EXPECT_EQ(claimed_keys(1), "");
  EXPECT_TRUE(committed([](Transaction& tx) { return queue_stats(tx); }).at(0).paused);
  pause(false);
  wait_for_jobs(3, "state = 'completed'");
}

}  // namespace
}  // namespace unknot::test
