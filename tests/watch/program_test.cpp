#include <csignal>

#include <fmt/core.h>

#include "watch/fixture.hpp"

namespace unknot::test {
namespace {

const std::string alert_rules = UNKNOT_TEST_DATA "/../../examples/alerts.yml";

std::string printed_by(Words command) {
  return Running{{.command = std::move(command)}}.finish().output;
}

/// Waits for a program to log `before`, and returns the address that follows it.
std::string address_after(const Running& program, std::string_view before) {
  std::string address;
  wait_until("it listens", [&] {
    const std::string log = program.errors();
    const std::size_t start = log.find("127.0.0.1:", std::min(log.find(before), log.size()));
    if (start != std::string::npos) {
      address = log.substr(start, log.find_first_not_of("0123456789.:", start) - start);
    }
    return !address.empty();
  });
  return address;
}

using WatchProgram = Waits;

TEST_F(WatchProgram, OnceExitsWithOneIfAnyoneWaits) {
  EXPECT_EQ(Running{{.command = watch_command({"--once"})}}.finish().status, 0);
  const int root = holder("LOCK accounts");
  waiter("SELECT '<b>\"' FROM accounts");
  const Finished run = Running{{.command = watch_command({"--once", "--format", "json"})}}.finish();
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(nlohmann::json::parse(run.output)["roots"][0], root);
  EXPECT_TRUE(contains(printed_by(watch_command({"--once", "--format", "html"})), "&#60;b&#62;"));
  EXPECT_TRUE(contains(printed_by(watch_command({"--once", "--format", "dot"})), "<b>\\\""));
}

TEST_F(WatchProgram, StreamsOneEventAsAWaitPassesTheThresholdAndOneAsItEnds) {
  const Running watcher{
      {.command = watch_command({"--events", "--interval", "10ms", "--threshold", "50ms"}),
       .environment = {{"PGAPPNAME", "watcher"}}}};
  const auto await = [&](const std::string& event) {
    wait_until(event, [&] { return bool{contains(watcher.output(), '"' + event + '"')}; });
  };
  const int root = holder("LOCK accounts");
  const int blocked = waiter("SELECT FROM accounts");
  await("wait");
  admin.exec(
      "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
      "WHERE application_name = 'watcher'");
  sessions.front().exec("COMMIT");
  await("wait_ended");

  std::vector<nlohmann::json> events;
  std::istringstream lines{watcher.output()};
  for (std::string line; std::getline(lines, line);) {
    if (contains(line, "\"pid\"")) {
      events.push_back(nlohmann::json::parse(line));
    }
  }
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0]["root_sessions"][0]["pid"], root);
  EXPECT_GE(events[0]["waited_seconds"], 0.05);
  EXPECT_EQ(events[1]["pid"], blocked);
}

TEST_F(WatchProgram, IsScrapedByPrometheus) {
  EXPECT_TRUE(contains(printed_by({"promtool", "check", "rules", alert_rules}), "SUCCESS"));
  migrate(pool);
  admin.exec("SELECT unknot.enqueue($1, '{}')", "mail\"} 9\\");
  holder("LOCK accounts");
  waiter("SELECT FROM accounts");
  Running watcher{{.command = watch_command({"--metrics", "0"})}};

  const TemporaryDirectory folder;
  const std::string configuration = folder.write(
      "prometheus.yml",
      fmt::format("global: {{scrape_interval: 200ms}}\nrule_files: ['{}']\nscrape_configs:\n"
                  "- {{job_name: unknot, static_configs: [targets: ['{}']]}}\n",
                  alert_rules, address_after(watcher, "Serving")));
  const Running prometheus{
      {.command = {"prometheus", "--config.file", configuration, "--storage.tsdb.path",
                   folder.path() / "data", "--web.listen-address", "127.0.0.1:0"}}};
  const std::string url = "http://" + address_after(prometheus, "Listening on");
  const auto query = [&](const char* metric) {
    return printed_by({"promtool", "query", "instant", url, metric});
  };
  wait_until("a scrape", [&] { return bool{contains(query("unknot_lock_waiters"), "=> 1 ")}; });
  EXPECT_TRUE(
      contains(query("unknot_queue_jobs"), R"(queue="mail\"} 9\\", state="waiting"} => 1)"));
  EXPECT_TRUE(contains(query("unknot_queue_failures"), "=> 0"));
  EXPECT_TRUE(contains(query("unknot_longest_lock_wait_seconds > 0"), "=>"));
  EXPECT_TRUE(contains(query("unknot_deadlocks_total"), database.name()));

  watcher.process().signal(SIGTERM);
  EXPECT_EQ(watcher.finish().status, 0);
}

class LiveView : public Waits {
 protected:
  void TearDown() override {
    tmux({"kill-server"});
    Waits::TearDown();
  }

  std::string tmux(Words words) {
    words.insert(words.begin(), {"tmux", "-f", "/dev/null", "-S", folder.path() / "socket"});
    return printed_by(words);
  }

  void await(const std::string& text) {
    wait_until("the screen shows " + text,
               [&] { return bool{contains(tmux({"capture-pane", "-p"}), text)}; });
  }

  TemporaryDirectory folder;
};

TEST_F(LiveView, CancelsAndTerminatesAfterAConfirmation) {
  const int root = holder("LOCK accounts");
  const int blocked = waiter("SELECT FROM accounts");
  Words session = watch_command({"--interval", "50ms"});
  session.insert(session.begin(), {"new-session", "-d", "-x", "100", "-y", "20"});
  tmux(session);
  await("1 session waiting behind 1 root blocker");

  tmux({"send-keys", "t"});
  await(fmt::format("Terminate pid {}?", root));
  tmux({"send-keys", "n"});
  await("Nothing sent");

  tmux({"resize-window", "-x", "50", "-y", "6"});
  tmux({"send-keys", "Down", "c"});
  await(fmt::format("Cancel the query of pid {}?", blocked));
  tmux({"send-keys", "y"});
  EXPECT_EQ(thrown_by<Error>([&] { statements.front().get(); }).sqlstate(), "57014");
  await("No session is waiting");

  waiter("SELECT FROM accounts");
  await("1 session waiting");
  tmux({"send-keys", "t", "y"});
  EXPECT_NO_THROW(statements.back().get());
}

}  // namespace
}  // namespace unknot::test
