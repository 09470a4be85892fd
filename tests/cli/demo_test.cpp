#include <csignal>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

namespace fs = std::filesystem;

class Demo : public testing::Test {
 protected:
  Demo() { fs::permissions(temporary.path(), fs::perms::all); }

  /// Returns the private server's pid once the demo is under way.
  pid_t start() {
    const Running& started = demo.emplace(tool::ProcessOptions{
        .command = unknot_command({"demo"}), .environment = {{"TMPDIR", temporary.path()}}});
    wait_until("the demo shows 40P01", [&] { return bool{contains(started.output(), "40P01")}; });
    const fs::path directory = fs::directory_iterator{temporary.path()}->path();
    return std::stoi(tool::read_file(directory / "data/postmaster.pid"));
  }

  TemporaryDirectory temporary;
  std::optional<Running> demo;
};

TEST_F(Demo, ShowsARealDeadlockAndNoneThroughUnknot) {
  const Finished finished = run_unknot({"demo", "--format", "json"},
                                       {{"TMPDIR", temporary.path()},
                                        {"DATABASE_URL", "host=/nonexistent"},
                                        {"PGOPTIONS", "-c default_transaction_read_only=on"}});
  ASSERT_EQ(finished.status, 0) << finished.errors;
  const auto report = nlohmann::json::parse(finished.output);
  EXPECT_EQ(report["deadlock"]["sqlstate"], "40P01");
  EXPECT_EQ(report["lost_update"]["withdrawn"], "400");
  EXPECT_EQ(report["lost_update"]["after"], "99700.00");
  EXPECT_EQ(report["unordered"]["total_before"], "1000000.00");
  EXPECT_GT(report["unordered"]["deadlocks"], 0);
  EXPECT_EQ(report["unknot"]["deadlocks"], 0);
  EXPECT_GT(report["unknot"]["transfers"], 0);
  EXPECT_EQ(report["unknot"]["total_after"], report["unordered"]["total_before"]);
  EXPECT_TRUE(fs::is_empty(temporary.path()));
}

TEST_F(Demo, CtrlCRemovesTheServerBeforeTheProgramEnds) {
  const pid_t server = start();
  demo->process().signal(SIGINT);
  EXPECT_EQ(demo->finish().status, 128 + SIGINT);
  EXPECT_TRUE(fs::is_empty(temporary.path()));
  wait_until("the server has gone", [&] { return !is_running(server); });
}

TEST_F(Demo, EvenSigkillLeavesNothing) {
  const pid_t server = start();
  ASSERT_TRUE(is_running(server));
  demo->process().signal(SIGKILL);
  wait_until("all has gone", [&] { return !is_running(server) && fs::is_empty(temporary.path()); });
}

TEST_F(Demo, OnAGivenServerItsDatabaseIsDroppedOnCtrlC) {
  Connection admin{shared_server().conninfo()};
  const auto databases = [&] {
    return admin.exec("SELECT count(*) FROM pg_database").value<int>();
  };
  const int before = databases();
  Running running{{.command = unknot_command({"demo", "-d", shared_server().conninfo()})}};
  wait_until("it has made its database", [&] { return databases() > before; });
  running.process().signal(SIGINT);
  EXPECT_EQ(running.finish().status, 128 + SIGINT);
  EXPECT_EQ(databases(), before);
}

TEST_F(Demo, ABadBindirIsNamed) {
  const Finished finished = run_unknot({"demo"}, {{"PG_BINDIR", temporary.path()}});
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(contains(finished.errors, "PG_BINDIR"));
}

TEST(PrivateServers, AdmitNoOtherUser) {
  const tool::PrivateServer server;
  EXPECT_EQ(Connection{server.conninfo()}.exec("SHOW listen_addresses").value<std::string>(), "");
  EXPECT_EQ(fs::status(server.directory()).permissions(), fs::perms::owner_all);
  if (geteuid() != 0) {
    GTEST_SKIP() << "only root can act as another user";
  }
  const Words psql{server.binaries() / "psql", "-Xc", "SELECT 1", server.conninfo()};
  EXPECT_EQ((Running{{.command = psql}}.finish().status), 0);
  for (const char* name : {"nobody", "postgres"}) {
    EXPECT_EQ((Running{{.command = psql, .user = tool::User::named(name)}}.finish().status), 2);
  }
}

}  // namespace
}  // namespace unknot::test
