#include "record/fixture.hpp"

namespace unknot::test {
namespace {

class Stalls : public Record {
 protected:
  Stalls() {
    admin.exec_script(
        "CREATE TABLE seat (id int PRIMARY KEY, n int); INSERT INTO seat VALUES (1, 0), (2, 0)");
  }

  Words stalls_in(const std::string& script, const Words& flags = {}) {
    status = record(flags, psql(script)).status;
    return stalls();
  }

  static std::string second_psql(const std::string& sql) {
    return "\\! " + (shared_server().binaries() / "psql").string() + " -qX -c \"" + sql + "\"\n";
  }

  const std::string take = "UPDATE seat SET n = 1 WHERE id = 1 /*file='seat.js',line='4'*/;\n";
  // What is under test is a client that does nothing.
  const std::string pause = "\\! sleep 1.1\n";
  const std::string saved = directory.path() / "recording";
  int status = 0;
};

TEST_F(Stalls, AHangIsToldWhileItLastsAndIsSavedWithTheRecording) {
  Words command{"record", "-d", conninfo, "--save-recording", saved, "--"};
  std::ranges::copy(
      psql(in_transaction(take + second_psql("DELETE FROM seat /*file='seat.js',line='9'*/"))),
      std::back_inserter(command));
  Running running{{.command = unknot_command(command)}};
  wait_until("it says so", [&] { return bool{contains(running.errors(), "seat.js:9")}; });
  EXPECT_TRUE(contains(running.errors(), "seems to hang"));
  EXPECT_TRUE(contains(running.errors(), "seat.js:4"));
  admin.exec(
      "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND "
      "datname = current_database()");
  EXPECT_EQ(running.finish().status, 0);

  report = nlohmann::json::parse(
      run_unknot({"analyze", "-d", conninfo, "--format", "json", saved}).output);
  EXPECT_EQ(stalls(), Words{"hang"});
  EXPECT_EQ(places("stalls"), std::set<std::string>{"seat.js:4 seat.js:9"});
}

TEST_F(Stalls, AShortWaitThatEndsWithoutTheLockIsAHangToo) {
  EXPECT_EQ(
      stalls_in(in_transaction(take + second_psql("SET lock_timeout = 2000; DELETE FROM seat"))),
      Words{"hang"});
}

TEST_F(Stalls, LocksHeldWhileIdleAreNamedAndFailOnlyUnderTheFlag) {
  const std::string script =
      in_transaction(take + "SELECT 7;\n" + pause) + "DELETE FROM seat WHERE id = 2;";
  ASSERT_EQ(stalls_in(script, {"--save-recording", saved}), Words{"idle_with_locks"});
  EXPECT_EQ(status, 0);
  const nlohmann::json stall = report["stalls"][0];
  EXPECT_TRUE(contains(stall["text"].get<std::string>(), "row id = 1 of seat"));
  EXPECT_EQ(stall["statements"][1]["sql"], "SELECT 7;");
  EXPECT_EQ(stall["statements"][2]["sql"], "COMMIT;");
  EXPECT_TRUE(contains(stall["waiters"].dump(), "DELETE FROM seat"));

  const auto status_with = [&](Words flags) {
    flags.insert(flags.begin(), {"analyze", "-d", conninfo, "--fail-on-stalls", saved});
    return run_unknot(flags).status;
  };
  EXPECT_EQ(status_with({}), 1);
  EXPECT_EQ(status_with({"--idle-limit", "1m"}), 0);
  EXPECT_EQ(
      status_with({"--baseline", directory.write("baseline", stall["id"].get<std::string>())}), 0);
}

TEST_F(Stalls, NeedALockThatOthersCouldWantInATransactionOfTheApplication) {
  const std::string wrapped_test =
      "BEGIN; SAVEPOINT s;" + take + "RELEASE s;\n" + pause + "ROLLBACK;\n";
  const std::string reads_and_inserts = "SELECT * FROM seat; INSERT INTO seat VALUES (3, 0);\n";
  EXPECT_EQ(stalls_in(wrapped_test + take + in_transaction(reads_and_inserts + pause)), none);
}

TEST_F(Stalls, ATransactionThatIsNeverFinishedHoldsItsLocksToo) {
  EXPECT_EQ(stalls_in("BEGIN;" + take + pause), Words{"idle_with_locks"});
}

TEST_F(Stalls, ContentionRanksTheRowsThatAreHeldLongest) {
  const std::string long_hold = in_transaction(take + "SELECT 1; SELECT 2;");
  EXPECT_EQ(stalls_in(long_hold + long_hold + "UPDATE seat SET n = 2 WHERE id = 2;"), none);
  const nlohmann::json& table = report["contention"];
  ASSERT_EQ(table.size(), 2);
  EXPECT_EQ(table[0]["transactions"], 3);
  EXPECT_EQ(table[1]["lock"]["key"], "id = 1");
  EXPECT_EQ(table[1]["transactions"], 2);
  EXPECT_EQ(table[1]["round_trips"], 3);

  EXPECT_EQ(stalls_in(long_hold + long_hold), none);
  ASSERT_EQ(report["contention"].size(), 1);
  EXPECT_EQ(report["contention"][0]["lock"]["key"], "id = 1");
}

}  // namespace
}  // namespace unknot::test
