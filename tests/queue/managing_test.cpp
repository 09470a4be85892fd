#include <mutex>

#include "queue/fixture.hpp"

namespace unknot::test {
namespace {

struct JobDiary : Observer {
  void on_job_started(const JobEvent& event) noexcept override { note("start", event); }
  void on_job_failed(const JobEvent& event) noexcept override { note("fail", event); }
  void on_job_died(const JobEvent& event) noexcept override { note("die", event); }
  void on_job_ended(const JobEvent& event) noexcept override {
    note(event.outcome == JobEvent::Outcome::snoozed ? "snooze" : "end", event);
  }

  void note(const std::string& what, const JobEvent& event) {
    const std::scoped_lock lock{mutex};
    by_job[event.id] += what + std::to_string(event.attempt) + std::string{event.error} + ' ';
  }

  std::mutex mutex;
  std::map<std::int64_t, std::string> by_job;
};

TEST_F(Queue, TheObserverHearsOfEachAttemptAndASnoozeCostsNone) {
  const auto diary = std::make_shared<JobDiary>();
  pool = Pool{conninfo, {.observer = diary}};
  add({.max_attempts = 1});
  add({.max_attempts = 2});
  add({.max_attempts = 1});
  admin.exec(R"(UPDATE unknot.jobs SET state = 'running', attempts = 3, lost_leases = 2,
                                       worker = 'w', lease_ends_at = now() WHERE id = 3)");
  int snoozes = 0;
  drain([&](Job& job) {
    if (job.id() == 2) {
      throw std::runtime_error{"!"};
    }
    if (++snoozes <= 2) {
      job.snooze(30ms);
    }
  });
  EXPECT_EQ(diary->by_job[1], "start1 snooze1 start1 snooze1 start1 end1 ");
  EXPECT_EQ(diary->by_job[2], "start1 fail1! end1! start2 fail2! end2! die2! ");
  EXPECT_EQ(diary->by_job[3], "die3the lease of worker w ran out ");
  EXPECT_EQ(jobs("id = 1 AND state = 'completed' AND started_at > created_at + '60 ms'"), 1);
}

TEST_F(Queue, JobsAreListedCancelledAndRetriedFromCode) {
  for (const char* error : {"timeout", "timeout", "a timeout", "bad card"}) {
    add({.dedup_key = error});
    admin.exec("SELECT unknot.fail_job(id, claim, $1, permanent => true) FROM unknot.claim('q')",
               error);
  }
  const std::int64_t twin = add({.dedup_key = "a timeout"});
  transact(pool, [&](Transaction& tx) {
    EXPECT_FALSE(get_job(tx, 99));
    EXPECT_EQ(list_jobs(tx, {.state = JobState::dead, .before_id = 4}, 2).at(1).id, 2);
    EXPECT_EQ(retry_dead_jobs(tx, {.queue = "other"}), 0);
    EXPECT_EQ(retry_dead_jobs(tx, {.queue = "q", .error_contains = "timeout"}), 1);
    EXPECT_FALSE(retry_job(tx, 3));
    EXPECT_TRUE(cancel_job(tx, twin));
    EXPECT_FALSE(cancel_job(tx, twin));
    EXPECT_TRUE(retry_job(tx, 3));
    const QueueStats stats = queue_stats(tx, "q").at(0);
    EXPECT_EQ(stats.jobs.at(JobState::waiting), 2);
    EXPECT_EQ(stats.jobs.at(JobState::running), 0);
  });
  EXPECT_EQ(jobs("id IN (2, 3) AND state = 'waiting' AND attempts = 0"), 2);
}

TEST_F(Queue, AResultCanBeWaitedFor) {
  const std::int64_t id = add();
  EXPECT_EQ(wait_for_job(pool, id, 5ms).state, JobState::waiting);
  EXPECT_THROW(wait_for_job(pool, id + 1, 5ms), UsageError);
  const std::jthread worker = start([](Job& job) { job.set_result("42"); });
  EXPECT_EQ(wait_for_job(pool, id, 30s).result, "42");
}

TEST(TestJob, RunsAHandlerWithNoServer) {
  const auto handler = [](Job& job) {
    job.stop().stop_requested() ? job.snooze(job.attempt() * 1s) : job.set_result(job.payload());
  };
  TestJob test{{.payload = "7", .attempt = 3}};
  handler(test.job());
  EXPECT_EQ(test.result(), "7");
  EXPECT_FALSE(test.snoozed_for());
  test.request_stop();
  handler(test.job());
  EXPECT_EQ(test.snoozed_for(), 3s);
}

}  // namespace
}  // namespace unknot::test
