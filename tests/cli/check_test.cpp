#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

const std::string examples = UNKNOT_TEST_DATA "/../../examples/";

class CheckCommand : public Database {
 protected:
  static Finished check(Words words) {
    words.insert(words.begin(), {"check", "-d", shared_server().conninfo()});
    return run_unknot(words);
  }

  static Finished check_example(const std::string& version, Words more = {}) {
    const std::string folder = examples + "deadlock/" + version;
    more.insert(more.end(), {"--schema", examples + "accounts.sql", folder + "/pay.sql",
                             folder + "/refund.sql"});
    return check(more);
  }

  TemporaryDirectory directory;
};

TEST_F(CheckCommand, TheReadmeShowsWhatItPrints) {
  if (!has_footprints()) {
    GTEST_SKIP() << "it needs PostgreSQL 15";
  }
  const Finished finished = Running{
      {.command = {
           "sh", "-c",
           R"(cd "$1"/.. && exec "$0" check --schema examples/accounts.sql examples/deadlock/broken/*.sql)",
           UNKNOT_PROGRAM,
           examples}}}.finish();
  EXPECT_EQ(finished.status, 1) << finished.errors;
  EXPECT_TRUE(contains(finished.output, "id = 2"));
  EXPECT_TRUE(contains(tool::read_file(examples + "../README.md"), finished.output));
}

TEST_F(CheckCommand, PassesTheFixAndLeavesNoDatabaseBehind) {
  const int before = count("pg_database");
  const Finished finished = check_example("fixed", {"--format", "json"});
  EXPECT_EQ(finished.status, has_footprints() ? 0 : 3) << finished.errors;
  EXPECT_EQ(nlohmann::json::parse(finished.output).at("verdict"),
            has_footprints() ? "none" : "incomplete");
  EXPECT_EQ(count("pg_database"), before);
}

TEST_F(CheckCommand, SavesAReproductionThatReplays) {
  const std::string saved = directory.path() / "saved.spec";
  EXPECT_TRUE(
      contains(check_example("broken", {"--format", "html", "--save", saved}).output, "<svg"));
  EXPECT_TRUE(contains(run_unknot({"replay", "-d", conninfo, saved}).output, "deadlock detected"));
  EXPECT_TRUE(contains(check({"--format", "dot", saved}).output, "digraph"));
}

TEST_F(CheckCommand, TriesAFileAgainstItselfHoweverItWasSaved) {
  const std::string file =
      directory.write("Переказ.SQL",
                      "\xEF\xBB\xBF"
                      "begin;\r\n\r\n-- спершу\r\nselect from accounts where id = 1 for share;\r\n"
                      "update accounts set balance = 0 where id = 1\r\n");
  const Finished finished = check({"--schema", examples + "accounts.sql", file});
  EXPECT_EQ(finished.status, 1) << finished.errors;
  EXPECT_TRUE(contains(finished.output, "Переказ_copy"));
}

TEST_F(CheckCommand, StartsFromATemplateAndLeavesItUnchanged) {
  const tool::ScratchDatabase shop{shared_server().conninfo()};
  Connection{shop.conninfo()}.exec_script(tool::read_file(examples + "accounts.sql"));
  const std::string folder = examples + "deadlock/broken";
  EXPECT_EQ(check({"--template", shop.name(), folder + "/pay.sql", folder + "/refund.sql"}).status,
            1);
  EXPECT_EQ(check({"--template", shop.name(), folder + "/pay.sql"}).status,
            has_footprints() ? 0 : 3);
  EXPECT_EQ(Connection{shop.conninfo()}.exec("SELECT FROM accounts WHERE balance = 100").size(), 3);
  EXPECT_EQ(check({"--template", "absent", folder + "/pay.sql"}).status, 2);
}

TEST_F(CheckCommand, BadInputNamesItsFileAndLine) {
  const std::string bad = directory.write("bad.sql", "SELECT 1;\n\nUPDATE absent SET x = 1;\n");
  const std::string good = directory.write("good.sql", "SELECT 1");
  for (const Words& words : std::vector<Words>{{bad}, {"--schema", bad, good}}) {
    const Finished finished = check(words);
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(contains(finished.errors, "bad.sql:3"));
  }
  const std::string spec = directory.write("bad.spec", "session a\nstep a1 SELECT 1\n");
  EXPECT_TRUE(contains(check({spec}).errors, "bad.spec:2:9"));
  EXPECT_EQ(check({spec, good}).status, 2);
  EXPECT_EQ(
      check({"--timeout", "200ms", directory.write("slow.sql", "SELECT pg_sleep(600)")}).status, 3);
}

}  // namespace
}  // namespace unknot::test
