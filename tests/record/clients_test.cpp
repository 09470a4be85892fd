// Real drivers and applications.
#include "record/fixture.hpp"
#include "server/conninfo.hpp"

namespace unknot::test {
namespace {

const std::string example_folder = UNKNOT_TEST_DATA "/../../examples/";

class Applications : public Record {
 protected:
  void SetUp() override {
    if (sanitized) {
      GTEST_SKIP() << "slow, and the other tests run the same code";
    }
    Record::SetUp();
  }

  void expect_three_bugs_and_a_clean_fix(const Words& flags, const Words& command) {
    const Finished broken = record(flags, command);
    EXPECT_EQ(broken.status, 1) << broken.output << broken.errors;
    EXPECT_EQ(findings(), Words(3, "confirmed"));
    for (const char* sign :
         {"balance", R"("cause":"foreign_key")", R"("cause_name":"take_from_stock")"}) {
      EXPECT_TRUE(contains(report["findings"].dump(), sign));
    }
    EXPECT_EQ(record(flags, command, {{"SHOP", "fixed"}}).status, 0);
    EXPECT_EQ(findings(), none);
  }
};

TEST_F(Applications, NodeWithKnex) {
  const std::string copy = directory.path() / "shop";
  std::filesystem::copy(example_folder + "node-shop", copy,
                        std::filesystem::copy_options::recursive);
  const Finished installed = Running{
      {.command = {"npm", "install", "--prefix", copy, "--no-audit",
                   "--no-fund"}}}.finish();
  ASSERT_EQ(installed.status, 0) << installed.errors;
  expect_three_bugs_and_a_clean_fix({}, {"npm", "test", "--prefix", copy});
}

TEST_F(Applications, Django) {
  expect_three_bugs_and_a_clean_fix(
      {}, {"/usr/bin/python3", "-B", example_folder + "django-shop/manage.py", "test", "shop"});
}

TEST_F(Applications, Jdbc) {
  const Finished finished = record(
      {},
      {"sh", "-c",
       R"(java -cp /usr/share/java/postgresql.jar "$0" jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE)",
       UNKNOT_TEST_DATA "/Client.java"});
  EXPECT_EQ(finished.output, "0 11.50 \\x00ff\n1 9.50 \\x00ff\n2 10.50 \\x00ff\n")
      << finished.errors;
  EXPECT_EQ(findings(), confirmed) << report.dump(1);
}

TEST_F(Applications, PgbenchInEveryModeHasNoFinding) {
  const std::string pgbench = shared_server().binaries() / "pgbench";
  ASSERT_EQ(record({}, {pgbench, "--initialize", "--quiet"}).status, 0);
  for (const char* mode : {"simple", "extended", "prepared"}) {
    const Finished finished =
        record({}, {pgbench, "--client=8", "--transactions=50", "--protocol", mode});
    EXPECT_EQ(finished.status, 0) << finished.errors;
    EXPECT_TRUE(contains(finished.output, "processed: 400/400"));
    EXPECT_EQ(findings(), none);
    EXPECT_GE(report["coverage"]["transactions"], 400);
  }
  EXPECT_EQ(count("pgbench_branches WHERE bbalance = (SELECT sum(abalance) FROM pgbench_accounts)"),
            1);
}

}  // namespace
}  // namespace unknot::test
