#include <fstream>

#include "record/fixture.hpp"
#include "sql/parse_spec.hpp"

namespace unknot::test {
namespace {

class Migrations : public Record {
 protected:
  void record_script(const std::string& script) {
    ASSERT_LE(record({"--save-recording", saved}, psql(script)).status, 1);
  }

  /// Returns the exit status, and keeps the report.
  int judge(const Words& migrations, Words flags = {}) {
    if (flags.empty() || flags.front() != "check") {
      flags.insert(flags.begin(), {"analyze", saved});
    }
    flags.insert(flags.end(), {"-d", conninfo, "--format", "json"});
    for (const std::string& sql : migrations) {
      flags.insert(flags.end(),
                   {"--migration", directory.write(std::to_string(flags.size()) + ".sql", sql)});
    }
    const Finished finished = run_unknot(flags);
    report = nlohmann::json::parse(finished.output, nullptr, false);
    errors = finished.errors;
    return finished.status;
  }

  [[nodiscard]] Words hazards() const {
    Words kinds;
    for (const auto& hazard : report.at("migration").at("hazards")) {
      kinds.push_back(hazard.at("kind"));
    }
    return kinds;
  }

  const std::string saved = directory.path() / "recording";
  const std::string seats = "CREATE TABLE seat (id int, n int); INSERT INTO seat VALUES (1, 0);\n";
  const std::string use_of_seats =
      "UPDATE seat SET n = n + 1 WHERE id = 1;\nSELECT n FROM seat /*file='seat.js',line='7'*/;\n";
  const std::string timeout = "SET lock_timeout = '1s';\n";
  std::string errors;
};

TEST_F(Migrations, AreJudgedOnTheSchemaAsTheApplicationLastUsedIt) {
  record_script(seats + use_of_seats + "DROP TABLE seat;");
  EXPECT_EQ(judge({timeout + "ALTER TABLE seat ADD note text;"}), 0) << errors;
  EXPECT_EQ(report["migration"]["statements"][1]["locks"][0]["mode"], "ACCESS EXCLUSIVE");

  EXPECT_EQ(judge({"ALTER TABLE seat ADD note text;"}), 1);
  EXPECT_EQ(hazards(), Words{"no_lock_timeout"});
  EXPECT_TRUE(contains(report["migration"]["hazards"][0]["locks"].dump(), "seat.js"));
  EXPECT_EQ(report["migration"]["safe_form"]["hazards_left"], 0);

  EXPECT_EQ(judge({timeout + "ALTER TABLE seat ALTER n TYPE bigint;"}), 1);
  EXPECT_EQ(hazards(), Words{"rewrite"});

  EXPECT_EQ(judge({timeout + "ALTER TABLE seat RENAME n TO m;"}), 1);
  EXPECT_EQ(hazards(), (Words{"breaks", "breaks"}));

  EXPECT_EQ(judge({"\n\nALTER TABLE sofa ADD n int;"}), 2);
  EXPECT_TRUE(contains(errors, ".sql:3: the migration fails"));
}

TEST_F(Migrations, RunInOrderEachAsOneTransactionUnlessTheyCannot) {
  record_script(seats + use_of_seats + "CREATE TABLE unused (n int);" + use_of_seats);
  const std::string add =
      timeout + "ALTER TABLE seat ADD CONSTRAINT sane CHECK (n >= 0) NOT VALID;";
  const std::string validate = "ALTER TABLE seat VALIDATE CONSTRAINT sane;";
  EXPECT_EQ(judge({add + validate}), 1);
  EXPECT_EQ(hazards(), Words{"scan"});
  EXPECT_EQ(judge({add + validate}, {"--no-transaction"}), 0);
  EXPECT_EQ(judge({add, validate + "CREATE INDEX CONCURRENTLY ON seat (n);"}), 0) << report.dump(2);
  // Nobody waits for a table that is new, or that the application never uses.
  EXPECT_EQ(judge({"CREATE TABLE sofa (n int);", "ALTER TABLE sofa ALTER n TYPE bigint;",
                   timeout + "CREATE INDEX ON unused (n);"}),
            0);
}

TEST_F(Migrations, AreNotFailedByTheApplicationsOwnDeadlocks) {
  create_accounts();
  record_script(both_ways);
  EXPECT_EQ(findings(), confirmed);
  EXPECT_EQ(judge({timeout + "ALTER TABLE accounts ADD note text;"}), 0) << report.dump(2);
}

TEST_F(Migrations, CanBeCheckedAgainstASchemaAlone) {
  const Words check{"check", "--schema", directory.write("schema.sql", seats)};
  EXPECT_EQ(judge({timeout + "ALTER TABLE seat ADD note text;"}, check), 0) << errors;
  EXPECT_EQ(judge({"\xEF\xBB\xBF"
                   "create index on seat (n);\r\n"},
                  check),
            1);
  EXPECT_EQ(hazards(), (Words{"scan", "no_lock_timeout"}));
  EXPECT_EQ(report["migration"]["safe_form"]["statements"][1],
            "create index CONCURRENTLY on seat (n)");
}

TEST_F(Migrations, AreReadAsPeopleWriteThem) {
  const Words check{"check", "--schema",
                    directory.write("schema.sql", seats + "CREATE INDEX ON seat (id);")};
  EXPECT_EQ(
      judge({"-- nothing yet\n",
             "DO $$ BEGIN SET LOCAL lock_timeout = 100; ALTER TABLE seat ADD note text; END $$;",
             "UPDATE seat SET n = 1 WHERE id IN (SELECT id FROM seat WHERE n = 0 LIMIT 100);\n"
             "-- +goose Down\nDROP TABLE seat;"},
            check),
      0)
      << errors << report.dump(2);
  EXPECT_EQ(judge({"UPDATE seat SET n = 1 WHERE id > 0;"}, check), 1);
  EXPECT_EQ(hazards(), Words{"scan"});
  EXPECT_EQ(judge({"-- nothing yet\n"}, check), 2);
}

TEST_F(Migrations, ThatSwapATableAreNeverSplit) {
  EXPECT_EQ(
      judge({timeout + "ALTER TABLE seat RENAME TO old; CREATE TABLE seat AS SELECT * FROM old;"},
            {"check", "--schema", directory.write("schema.sql", seats)}),
      1);
  EXPECT_TRUE(report["migration"]["safe_form"].is_null());
}

TEST_F(Migrations, OfEachHazardThatThePeersListIsToldFromItsSafeForm) {
  const std::string folder = UNKNOT_TEST_DATA "/migrations/";
  admin.exec_script(tool::read_file(folder + "schema.sql"));
  record_script(tool::read_file(folder + "application.sql"));
  std::ifstream index{folder + "index.tsv"};
  std::string listed_by;
  std::getline(index, listed_by);
  std::size_t number = 0;
  for (std::string name, expected; index >> name >> expected && std::getline(index, listed_by);) {
    if (is_thorough() || number++ % 16 == 0) {
      EXPECT_EQ(judge({tool::read_file(folder + name + ".unsafe.sql")}), 1) << name << errors;
      EXPECT_GT(std::ranges::count(hazards(), expected), 0) << name;
      EXPECT_EQ(judge({tool::read_file(folder + name + ".safe.sql")}), 0) << name << report.dump(2);
    }
  }
  EXPECT_FALSE(report.at("migration").at("statements").empty());
}

TEST_F(Migrations, ThatDeadlockWithTheApplicationAreConfirmed) {
  std::size_t number = 0;
  for (const auto& [name, migration] :
       std::map<std::string, std::string>{{"alter-two-tables", "migration"},
                                          {"create-index-if-not-exists", "startup"},
                                          {"attach-partition-default", "rotation"},
                                          {"drop-child-vs-join", "migration"},
                                          {"refresh-matview", "upkeep"},
                                          {"view-behind-lock-queue", "migration"}}) {
    if (!is_sampled(number++)) {
      continue;
    }
    tool::Spec spec = tool::load_spec(UNKNOT_TEST_DATA "/cases/" + name + ".bug.spec");
    const auto ddl = std::ranges::find(spec.sessions, migration, &tool::SpecSession::name);
    std::string file;
    for (const tool::SpecStep& step : ddl->steps) {
      file += step.block.sql.starts_with("COMMIT") ? "" : step.block.sql + '\n';
    }
    spec.sessions.erase(ddl);
    use_new_database();
    record_script(spec.setup.at(0).sql + ";\n" + as_serial_script(spec) +
                  spec.teardown.value().sql);
    EXPECT_EQ(judge({file}), 1) << name << errors;
    EXPECT_GT(std::ranges::count(findings(), "confirmed"), 0) << name << report.dump(2);
  }
}

}  // namespace
}  // namespace unknot::test
