#include <nlohmann/json.hpp>

#include "support/isolationtester.hpp"

namespace unknot::test {
namespace {

class Replay : public Database {
 protected:
  Finished replay(const std::string& spec, Words more = {}) {
    more.insert(more.begin(), {"replay", "-d", conninfo, directory.write("test.spec", spec)});
    return run_unknot(more);
  }

  TemporaryDirectory directory;
  const std::string two_writers = R"(
    setup { CREATE TABLE t AS SELECT 1 AS n }
    teardown { DROP TABLE t }
    session a setup { BEGIN; SET deadlock_timeout = 900 } step a1 { UPDATE t SET n = 2 } step a2 { COMMIT }
    session b setup { BEGIN } step b1 { UPDATE t SET n = 3 } step b2 { COMMIT }
  )";
};

class Specs : public Database, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Grammar, Specs,
                         testing::Values("blocks", "generated", "markers", "notify",
                                         "safe-snapshot", "timers"));

TEST_P(Specs, PrintWhatIsolationtesterPrints) {
  const std::string path = UNKNOT_TEST_DATA "/specs/" + std::string{GetParam()} + ".spec";
  const Finished theirs = run_isolationtester(path);
  const Finished ours = run_unknot({"replay", "-d", conninfo, path});
  ASSERT_EQ(theirs.status, 0) << theirs.errors;
  EXPECT_EQ(ours.status, 0);
  EXPECT_EQ(ours.output, theirs.output);
  EXPECT_EQ(ours.errors, theirs.errors);
}

TEST_F(Replay, EndsWhereIsolationtesterWouldHangAndTearsDown) {
  for (const char* order : {"", "permutation a1 b1 b2 a2", "permutation a1 b1", "permutation a1",
                            "permutation a1(b1 notices 1) b1 a2 b2"}) {
    const Finished finished = replay(two_writers + order);
    EXPECT_EQ(finished.status, 3) << order;
    EXPECT_TRUE(finished.errors.find("can never finish") != std::string::npos ||
                finished.errors.find("cannot be met") != std::string::npos)
        << finished.errors;
    EXPECT_EQ(count("pg_tables WHERE tablename = 't'"), 0);
  }
}

TEST_F(Replay, ShowsATerminatedBackendAsIsolationtesterDoes) {
  const std::string path = directory.write(
      "terminate.spec", "session a step a1 { SELECT pg_terminate_backend(pg_backend_pid()) }");
  const Finished ours = run_unknot({"replay", "-d", conninfo, path});
  EXPECT_TRUE(contains(ours.output, "FATAL:  terminating connection"));
  EXPECT_EQ(ours.output, run_isolationtester(path).output);
}

TEST_F(Replay, GivesUpOnASlowStep) {
  const Finished finished = replay("session a step a1 { SELECT pg_sleep(600) }",
                                   {"--timeout", "100ms", "--format", "json"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.errors, "step a1 has not finished"));
  EXPECT_EQ(nlohmann::json::parse(finished.output).at("completed"), false);
}

TEST_F(Replay, AFailedSetupIsBadInputAndTearsNothingDown) {
  admin.exec("CREATE TABLE t (mine int)");
  const Finished finished = replay(two_writers);
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(contains(finished.errors, "test.spec:2: setup failed"));
  EXPECT_EQ(count("pg_tables WHERE tablename = 't'"), 1);
}

TEST_F(Replay, ReadsASpecHoweverItWasSaved) {
  const Finished clean =
      replay("session a\nstep a1 {\n SELECT 1\n}\npermutation a1\npermutation a1");
  const Finished saved = replay(
      "\xEF\xBB\xBF\r\nSESSION a\r\n\r\nStep a1 {\r\n SELECT 1\r\n}\r\nPermutation "
      "a1\r\nPERMUTATION a1\r\n");
  EXPECT_EQ(saved.status, 0) << saved.errors;
  EXPECT_EQ(saved.output, clean.output);
}

}  // namespace
}  // namespace unknot::test
