// unknot's own experiments must not reach outside their copy. `database` is the outside.
#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "server/conninfo.hpp"
#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class Seal : public Database {
 protected:
  void SetUp() override {
    if (!has_footprints()) {
      GTEST_SKIP() << "it needs PostgreSQL 15";
    }
    admin.exec("CREATE TABLE ledger (n int)");
    std::filesystem::permissions(directory.path(), std::filesystem::perms::all);
  }

  [[nodiscard]] std::string setting(const std::string& keyword) const {
    return tool::setting_in_effect(conninfo, keyword);
  }

  [[nodiscard]] std::string schema() const {
    return fmt::format(R"(
      CREATE EXTENSION postgres_fdw; CREATE EXTENSION dblink;
      CREATE SERVER outside FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '{}', port '{}', dbname '{}');
      CREATE USER MAPPING FOR PUBLIC SERVER outside OPTIONS (user '{}');
      CREATE FOREIGN TABLE ledger (n int) SERVER outside;
      CREATE FUNCTION quietly() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO ledger VALUES (1); EXCEPTION WHEN OTHERS THEN NULL; END $$;
      CREATE FUNCTION notify_host() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
        COPY accounts TO PROGRAM 'cat >> {}'; END $$;
      CREATE TABLE accounts (id int PRIMARY KEY, n int); INSERT INTO accounts VALUES (1, 0), (2, 0);)",
                       setting("host"), setting("port"), database.name(), setting("user"), trace);
  }

  [[nodiscard]] Words ways_out() const {
    return {"INSERT INTO ledger VALUES (1);",
            "SELECT quietly();",
            "SELECT dblink_exec('outside', 'INSERT INTO ledger VALUES (1)');",
            "SELECT dblink_exec($$" + conninfo + "$$, 'INSERT INTO ledger VALUES (1)');",
            "SELECT notify_host();",
            "COPY accounts TO PROGRAM 'cat >> " + trace + "';"};
  }

  /// How often something has got out.
  int escapes() {
    const bool has_trace = std::filesystem::remove(trace);
    return static_cast<int>(admin.exec("DELETE FROM ledger RETURNING n").size()) +
           (has_trace ? 1 : 0);
  }

  TemporaryDirectory directory;
  std::string trace = directory.path() / "trace";
};

TEST_F(Seal, CheckReplaysNothingThatReachesOutside) {
  const tool::ScratchDatabase shop{shared_server().conninfo()};
  Connection{shop.conninfo()}.exec_script(schema());
  const std::string schema_file = directory.write("schema.sql", schema());
  for (const std::string& sql : ways_out()) {
    Connection{shop.conninfo()}.exec_script(sql);
    ASSERT_EQ(escapes(), 1) << sql;
    for (const Words& start : {Words{"--schema", schema_file}, {"--template", shop.name()}}) {
      const Finished finished = run_unknot({"check", "-d", shared_server().conninfo(), start[0],
                                            start[1], directory.write("out.sql", sql)});
      EXPECT_EQ(finished.status, 3) << sql << finished.errors;
      EXPECT_TRUE(contains(finished.output, "out was not replayed")) << sql;
      EXPECT_EQ(escapes(), 0) << sql;
    }
  }
}

TEST_F(Seal, ASchemaThatReachesOutsideIsLoadedWithoutThat) {
  const Finished finished =
      run_unknot({"check", "-d", shared_server().conninfo(), "--schema",
                  directory.write("schema.sql", schema() + ways_out()[0] + ways_out().back()),
                  directory.write("one.sql", "UPDATE accounts SET n = 1 WHERE id = 1")});
  EXPECT_EQ(finished.status, 3) << finished.errors;
  EXPECT_EQ(escapes(), 0);
}

TEST_F(Seal, OnlyTheApplicationItselfReachesOutsideUnderRecord) {
  const auto touch = [](int id) {
    return fmt::format("UPDATE accounts SET n = 1 WHERE id = {};", id);
  };
  for (const std::string& sql : {ways_out()[0], ways_out()[3]}) {
    const tool::ScratchDatabase shop{shared_server().conninfo()};
    const std::string script =
        fmt::format("{0} BEGIN; {2} {1} {3} COMMIT; BEGIN; {3} {1} {2} COMMIT;", schema(), sql,
                    touch(1), touch(2));
    const Finished finished = run_unknot({"record", "-d", shop.conninfo(), "--format", "json", "--",
                                          shared_server().binaries() / "psql", "-qX", "-o",
                                          "/dev/null", "-f", directory.write("app.sql", script)});
    EXPECT_EQ(escapes(), 2) << sql;
    const auto report = nlohmann::json::parse(finished.output);
    EXPECT_TRUE(contains(report.at("gaps").dump(), "reaches outside its database"));
    EXPECT_EQ(report.at("findings").at(0).at("confidence"), "predicted");
  }
}

}  // namespace
}  // namespace unknot::test
