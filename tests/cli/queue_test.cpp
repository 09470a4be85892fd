#include <csignal>

#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class QueueCommands : public Database {
 protected:
  void SetUp() override { migrate(pool); }

  Finished queue(Words words) {
    words.insert(words.begin(), "queue");
    return run_unknot(words, {{"DATABASE_URL", conninfo}});
  }

  Finished add_lines(const std::string& lines) {
    return Running{{.command = {"sh", "-c", R"(exec "$0" queue add -d "$1" q < "$2")",
                                UNKNOT_PROGRAM, conninfo, directory.write("jobs", lines)}}}
        .finish();
  }

  nlohmann::json job(int id) {
    return nlohmann::json::parse(queue({"show", std::to_string(id), "--format", "json"}).output);
  }

  TemporaryDirectory directory;
};

TEST_F(QueueCommands, RunACommandForEachJob) {
  EXPECT_EQ(add_lines("\xEF\xBB\xBF{\"a\": \"$(x)\"}\r\n\r\n2").output, "1\n2\n");
  const std::string script = R"(cat; echo " $UNKNOT_JOB_ID $UNKNOT_JOB_ATTEMPT"; echo oops >&2
                                [ $UNKNOT_JOB_ID = 2 ] && exit 65; [ $UNKNOT_JOB_ATTEMPT = 2 ])";
  EXPECT_EQ(
      queue({"work", "q", "--until-empty", "--backoff", "1ms", "--", "sh", "-c", script}).status,
      0);
  EXPECT_EQ(job(1)["result"], "{\"a\": \"$(x)\"} 1 2\n");
  EXPECT_EQ(job(2)["last_error"], "exit status 65: oops");
  EXPECT_TRUE(contains(queue({"list", "--state", "DEAD"}).output, "oops"));
  EXPECT_EQ(queue({"retry", "1"}).status, 1);
  EXPECT_EQ(queue({"retry", "2"}).output, "Job 2 is waiting.\n");
  EXPECT_EQ(
      nlohmann::json::parse(queue({"stats", "--format", "json"}).output)["queues"][0]["waiting"],
      1);
}

TEST_F(QueueCommands, ScheduleLimitPauseSnoozeAndRetry) {
  EXPECT_EQ(queue({"schedule", "q", "s", "--every", "1h", "--payload", R"("\u0000")"}).status, 0);
  admin.exec(
      "UPDATE unknot.schedules SET starts_at = starts_at - interval '1 h', "
      "next_at = next_at - interval '1 h'");
  EXPECT_EQ(queue({"limit", "q", "--running", "1"}).output,
            "Queue q: 1 at once, any number a second.\n");
  queue({"pause", "q"});
  EXPECT_TRUE(contains(queue({"stats", "--format", "json"}).output, R"("paused": true)"));
  queue({"resume", "q"});
  const std::string script = R"(test -n "$UNKNOT_JOB_TICK" && mkdir "$0" && exit 75; exit 65)";
  queue({"work", "q", "--until-empty", "--snooze", "1ms", "--", "sh", "-c", script,
         directory.path() / "seen"});
  EXPECT_TRUE(std::filesystem::exists(directory.path() / "seen"));
  EXPECT_EQ(job(2)["attempts"], 1);
  EXPECT_EQ(queue({"retry-dead", "q", "--error", "66"}).output, "Dead jobs retried: 0.\n");
  EXPECT_EQ(queue({"retry-dead", "q", "--since", "1h"}).output, "Dead jobs retried: 1.\n");
  EXPECT_EQ(queue({"schedule", "q", "s", "--remove"}).status, 0);
  EXPECT_EQ(queue({"schedule", "q", "s", "--remove"}).status, 1);
}

TEST_F(QueueCommands, CancellingStopsTheCommand) {
  queue({"add", "q", "{}"});
  Running worker{{.command = unknot_command({"-d", conninfo, "queue", "work", "q", "--lease", "1s",
                                             "--until-empty", "--", "sleep", "600"})}};
  wait_until("it runs", [&] { return count("unknot.jobs WHERE state = 'running'") == 1; });
  EXPECT_EQ(queue({"cancel", "1"}).status, 0);
  EXPECT_EQ(worker.finish().status, 0);
  EXPECT_EQ(job(1)["state"], "cancelled");
}

TEST_F(QueueCommands, BadInputAddsAndSpendsNothing) {
  EXPECT_TRUE(contains(add_lines("1\n\n{oops\n").errors, "line 3 is not JSON"));
  EXPECT_TRUE(contains(add_lines(std::string(2'000'000, '1')).errors, "line 1 is too much"));
  for (const Words& words : std::vector<Words>{{"add", "q", "{"},
                                               {"add", "q", "1", "--run-at", "soon"},
                                               {"show", "7"},
                                               {"limit", "q", "--per-second", "ten"},
                                               {"schedule", "q", "s", "--cron", "daily"},
                                               {"list", "--state", "odd"},
                                               {"work", "q", "--", "no-such-program"},
                                               {"work", "q", "--concurrency", "0", "--", "true"},
                                               {}}) {
    EXPECT_EQ(queue(words).status, 2) << testing::PrintToString(words);
  }
  EXPECT_EQ(count("unknot.jobs"), 0);
}

}  // namespace
}  // namespace unknot::test
