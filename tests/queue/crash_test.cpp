#include <csignal>

#include <fcntl.h>

#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

class Crashes : public testing::Test {
 protected:
  void SetUp() override {
    migrate(pool);
    pool.acquire().exec("CREATE TABLE effects (job bigint)");
  }

  int count(const std::string& from) {
    return transact(pool, {.max_attempts = 100}, [&](Transaction& tx) {
      return tx.exec("SELECT count(*) FROM " + from).value<int>();
    });
  }

  void start(std::optional<Running>& worker) const {
    worker.emplace(tool::ProcessOptions{.command = {QUEUE_LOAD, server.conninfo()}});
  }

  void crash_and_restart_server() {
    const tool::FileDescriptor log{open("/dev/null", O_WRONLY | O_CLOEXEC)};
    tool::Process restart{
        {.command = {server.binaries() / "pg_ctl", "restart", "--mode=immediate", "--wait",
                     "--options", "-F", "--pgdata", server.directory() / "data", "--log",
                     server.directory() / "log"},
         .environment = {{"LC_ALL", "C"}},
         .output = log.get(),
         .user = server.account()}};
    if (restart.wait() != 0) {
      const std::string text = tool::read_file(server.directory() / "log");
      throw std::runtime_error{text.substr(text.size() - std::min<std::size_t>(text.size(), 1000))};
    }
  }

  tool::PrivateServer server;
  Pool pool{server.conninfo()};
};

TEST_F(Crashes, EveryEffectHappensOnceThroughKillsFreezesAndARestart) {
  const int jobs = sanitized ? 3'000 : 50'000;
  pool.acquire().exec("SELECT count(unknot.enqueue('q')) FROM generate_series(1, $1)", jobs);
  std::array<std::optional<Running>, 4> workers;
  for (auto& worker : workers) {
    start(worker);
  }
  for (int fault = 1; fault <= 8; ++fault) {
    wait_until("more jobs are done", [&] { return count("effects") >= jobs * fault / 10; });
    std::optional<Running>& victim = workers.at(static_cast<std::size_t>(fault % 4));
    if (fault == 4) {
      crash_and_restart_server();
    } else if (fault % 3 == 0) {
      victim->process().signal(SIGSTOP);
      const std::string its_jobs = "unknot.jobs WHERE state = 'running' AND worker LIKE '%:" +
                                   std::to_string(victim->process().pid()) + "'";
      wait_until("its leases have run out", [&] { return count(its_jobs) == 0; });
      victim->process().signal(SIGCONT);
    } else {
      start(victim);
    }
  }
  wait_until("all are done",
             [&] { return count("unknot.jobs WHERE state = 'completed'") == jobs; });
  EXPECT_EQ(count("effects"), jobs);
  EXPECT_EQ(count("(SELECT DISTINCT job FROM effects) AS once"), jobs);
  EXPECT_GT(count("unknot.jobs WHERE lost_leases > 0"), 0);
}

TEST_F(Crashes, AJobThatKillsItsWorkerDiesAlone) {
  pool.acquire().exec(
      R"(SELECT count(unknot.enqueue('q', CASE n WHEN 100 THEN '"poison"' ELSE '0' END::json, max_attempts => 1))
                         FROM generate_series(1, 200) AS n)");
  std::optional<Running> worker;
  wait_until("all have ended", [&] {
    if (!worker || worker->process().wait_for(0ms)) {
      start(worker);
    }
    return count("unknot.jobs WHERE finished_at IS NULL") == 0;
  });
  EXPECT_EQ(count("unknot.jobs WHERE state = 'dead' AND id = 100 AND last_error LIKE '%lease%'"),
            1);
  EXPECT_EQ(count("effects"), 199);
}

}  // namespace
}  // namespace unknot::test
