#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "server/conninfo.hpp"
#include "support/database.hpp"
#include "support/pgbouncer.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class Doctor : public Database {
 protected:
  nlohmann::json check(const std::string& name, const std::string& options = "") {
    const std::string target =
        options.empty() ? conninfo : tool::with_settings(conninfo, {{"options", options}});
    const auto report =
        nlohmann::json::parse(run_unknot({"doctor", "-d", target, "--format", "json"}).output);
    for (const auto& one : report.at("checks")) {
      if (one.at("check") == name) {
        return one;
      }
    }
    throw std::logic_error{"there is no check " + name};
  }
};

TEST_F(Doctor, TellsHarmfulSettingsFromSoundOnes) {
  for (const auto& [name, harmful, sound] : std::vector<std::array<std::string, 3>>{
           {"log_lock_waits", "=off", "=on"},
           {"log_error_verbosity", "=terse", "=verbose"},
           {"log_min_messages", "=fatal", "=error"},
           {"lock_timeout", "=50", "=1s"},
           {"statement_timeout", "=1min -c deadlock_timeout=2min", "=0"},
           {"idle_in_transaction_session_timeout", "=0", "=1min"}}) {
    const std::string setting = "-c " + name;
    EXPECT_EQ(check(name, setting + harmful)["status"], "change") << name;
    EXPECT_EQ(check(name, setting + sound)["status"], "ok") << name;
  }
  const Finished run = run_unknot({"doctor", "-d", conninfo});
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(contains(run.output, "With fsync off"));
}

TEST_F(Doctor, ComparesTheSchemaWithThisRelease) {
  EXPECT_EQ(check("schema")["status"], "note");
  migrate(pool);
  EXPECT_EQ(check("schema")["status"], "ok");
  admin.exec("DELETE FROM unknot.migrations WHERE version > 1");
  EXPECT_EQ(check("schema")["advice"], "Run `unknot migrate`.");
  admin.exec("INSERT INTO unknot.migrations VALUES (99)");
  EXPECT_EQ(check("schema")["advice"], "Upgrade unknot.");
}

TEST_F(Doctor, GivesTheGrantsThatARoleLacks) {
  migrate(pool);
  admin.exec(R"(CREATE ROLE "New;Hire")");
  const std::string as_role = "-c role=New;Hire";
  const nlohmann::json rights = check("rights", as_role);
  EXPECT_EQ(rights["status"], "change");
  for (const auto& grant : rights["sql"]) {
    admin.exec(grant.get<std::string>());
  }
  EXPECT_EQ(check("rights", as_role)["status"], "ok");
  EXPECT_EQ(check("schema", as_role)["status"], "ok");
  EXPECT_EQ(check("statistics", as_role)["status"], "note");
}

TEST_F(Doctor, SeesAPooler) {
  EXPECT_EQ(check("pooler")["status"], "ok");
  const PgBouncer pooler{1};
  conninfo = pooler.conninfo(conninfo);
  EXPECT_EQ(check("pooler")["status"], "note");
}

TEST(Help, GivesAnExampleOfEachCommand) {
  for (const auto& command : tool::unknot_program().commands) {
    const std::string name = command->usage().name;
    const std::string help =
        Running{{.command = {"sh", "-c", R"("$0" $1 --help)", UNKNOT_PROGRAM, name}}}
            .finish()
            .output;
    EXPECT_TRUE(contains(help.substr(help.find("Example:")), "unknot " + name));
  }
}

}  // namespace
}  // namespace unknot::test
