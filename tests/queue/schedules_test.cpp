#include "queue/fixture.hpp"

namespace unknot::test {
namespace {

class Schedules : public Queue {
 protected:
  Timestamp set(Schedule schedule) {
    schedule.name = "s";
    schedule.job.queue = "q";
    return committed([&](Transaction& tx) { return set_schedule(tx, schedule); });
  }

  void let_pass(const std::string& time) {
    admin.exec(
        "UPDATE unknot.schedules SET starts_at = starts_at - $1::text::interval, "
        "next_at = next_at - $1::text::interval",
        time);
  }

  /// The next three after a time in UTC, as UTC.
  std::string ticks(const std::string& cron, const std::string& zone, const std::string& since) {
    set({.cron = cron, .time_zone = zone, .starts_at = Timestamp{}});
    return admin
        .exec(
            "SELECT string_agg(to_char(tick AT TIME ZONE 'UTC', 'MM-DD HH24:MI'), ', ') "
            "FROM unknot.schedules AS s, unnest(unknot.ticks(s, $1::text::timestamptz, 3)) AS tick",
            since + " UTC")
        .value<std::string>();
  }
};

TEST_F(Schedules, CronIsRightAcrossDaylightSaving) {
  const std::vector<std::array<std::string, 4>> cases{
      // Berlin skipped 02:00 to 03:00 on 29 March 2026, and repeated it on 25 October.
      {"30 2 * * *", "Europe/Berlin", "2026-03-28", "03-28 01:30, 03-29 01:30, 03-30 00:30"},
      {"30 2 * * *", "cet", "2026-10-24", "10-24 00:30, 10-25 00:30, 10-26 01:30"},
      {"30 * * * *", "Europe/Berlin", "2026-03-29", "03-29 00:30, 03-29 01:30, 03-29 02:30"},
      {"30 * * * *", "Europe/Berlin", "2026-10-25", "10-25 00:30, 10-25 01:30, 10-25 02:30"},
      {"@daily", "America/Santiago", "2026-09-05", "09-05 04:00, 09-06 04:00, 09-07 03:00"},
      {"45 1 * * *", "Australia/Lord_Howe", "2026-04-03", "04-03 14:45, 04-04 14:45, 04-05 15:15"},
      {"0 9 13 * FRI", "UTC", "2026-01-08", "01-09 09:00, 01-13 09:00, 01-16 09:00"},
      {"0 0 * * sat-sun", "UTC", "2026-01-01", "01-03 00:00, 01-04 00:00, 01-10 00:00"},
      {" 5,10-40/30  0 29 feb * ", "UTC", "2026-01-01", "02-29 00:05, 02-29 00:10, 02-29 00:40"},
  };
  for (const auto& [cron, zone, since, expected] : cases) {
    EXPECT_EQ(ticks(cron, zone, since), expected) << cron << ' ' << zone;
  }
}

TEST_F(Schedules, ABadOneIsRefusedWhenItIsSet) {
  const std::vector<Schedule> bad{{},
                                  {.cron = "* * * * *", .every = 1s},
                                  {.cron = "* * * * * *"},
                                  {.cron = "60 * * * *"},
                                  {.cron = "*/0 * * * *"},
                                  {.cron = "5-1 * * * *"},
                                  {.cron = "1, * * * *"},
                                  {.cron = "0 0 * * fry"},
                                  {.cron = "0 0 30 2 *"},
                                  {.cron = "@daily", .time_zone = "UTC+3"},
                                  {.every = 1ms},
                                  {.job = {.max_attempts = 0}, .every = 1s},
                                  {.job = {.delay = 1s}, .every = 1s}};
  for (const Schedule& schedule : bad) {
    EXPECT_THROW(set(schedule), UsageError) << schedule.cron.value_or("");
  }
  EXPECT_EQ(count("unknot.schedules"), 0);
}

TEST_F(Schedules, MissedTicksAreMadeUpOnlyIfAskedFor) {
  const auto after_downtime = [&](const Schedule& schedule) {
    admin.exec_script("TRUNCATE unknot.jobs, unknot.schedules");
    const Timestamp next = set(schedule);
    EXPECT_EQ(set(schedule), next);
    let_pass("330 min");
    admin.exec("SELECT unknot.claim('q')");
    EXPECT_EQ(count("unknot.schedules WHERE next_at > now()"), 1);
    return jobs("true");
  };
  EXPECT_EQ(after_downtime({.every = 1h, .catch_up = true}), 5);
  EXPECT_EQ(after_downtime({.every = 20s}), 1);
  EXPECT_EQ(after_downtime({.every = 1h}), 0);
}

TEST_F(Schedules, NewTimesDoNotDropTheTicksThatTheOldOnesOwe) {
  set({.every = 1h, .catch_up = true});
  let_pass("330 min");
  set({.every = 2h, .catch_up = true});
  EXPECT_EQ(jobs("tick IS NOT NULL"), 5);
}

TEST_F(Schedules, ASqlWorkerThatIsBusyStillEnqueuesTicks) {
  add();
  set({.every = 1h});
  admin.exec("SELECT unknot.claim('q')");
  let_pass("1 hour");
  EXPECT_TRUE(ask<bool>("unknot.renew(id, claim) FROM unknot.jobs WHERE state = 'running'"));
  EXPECT_EQ(jobs("tick IS NOT NULL"), 1);
}

TEST_F(Schedules, ATickWhoseDedupKeyIsInAnOpenTransactionStopsNoWorker) {
  set({.job = {.dedup_key = "sync"}, .every = 1h, .catch_up = true});
  Connection slow = holding("SELECT unknot.enqueue('q', dedup_key => 'sync')");
  let_pass("1 hour");
  const std::jthread worker = start([](Job& /*job*/) {});
  add({.delay = 50ms});
  wait_for_jobs(1, "state = 'completed'");
  slow.exec("ROLLBACK");
  wait_for_jobs(1, "state = 'completed' AND tick IS NOT NULL");
}

TEST_F(Schedules, EachTickRunsOnceAmongManyWorkers) {
  set({.job = {.payload = "7"}, .every = 100ms, .catch_up = true});
  const auto note_tick = [](Job& job) {
    job.set_result(Codec<Timestamp>::encode(job.tick().value_or(Timestamp{})));
  };
  {
    const std::array workers{start(note_tick), start(note_tick), start(note_tick)};
    wait_until("six have run", [&] { return jobs("state = 'completed'") >= 6; });
  }
  EXPECT_EQ(count(R"((SELECT tick - lag(tick) OVER (ORDER BY tick) AS gap FROM unknot.jobs) AS gaps
                     WHERE gap <> '100 ms')"),
            0);
  EXPECT_EQ(jobs("result::timestamptz <> tick OR started_at < tick OR payload::text <> '7'"), 0);
  EXPECT_TRUE(committed([](Transaction& tx) { return remove_schedule(tx, "q", "s"); }));
  EXPECT_EQ(count("unknot.schedules"), 0);
}

}  // namespace
}  // namespace unknot::test
