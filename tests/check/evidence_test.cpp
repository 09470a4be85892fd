// `none` needs evidence: that equal keys were seen as equal, that every wait could be seen, and
// that the statements had rows to lock.
#include <filesystem>

#include "check/fixture.hpp"
#include "support/pgbouncer.hpp"

namespace unknot::test {
namespace {

class Evidence : public WithFootprints {
 protected:
  static tool::CheckResult overlap(const std::string& name) {
    return check_spec(tool::load_spec(UNKNOT_TEST_DATA "/overlaps/" + name + ".bug.spec")).result;
  }

  static tool::CheckResult with_dump(const std::string& path) {
    return tool::check(tool::load_check_input({dumps + "pay.sql", dumps + "refund.sql"}, {path}),
                       {.server = shared_server().conninfo(), .fix_time_limit = 0ms})
        .result;
  }

  static inline const std::string dumps = UNKNOT_TEST_DATA "/dumps/";
  TemporaryDirectory directory;
};

TEST_F(Evidence, KeysThatDifferAsTextAndWaitsWithoutARecordStillDeadlock) {
  for (const char* name : {"do-nothing-waits", "nulls-not-distinct", "numeric-scale"}) {
    EXPECT_EQ(overlap(name).verdict, Verdict::deadlock) << name;
  }
  EXPECT_NE(overlap("atomic-body").verdict, Verdict::none);
  Connection server{shared_server().conninfo()};
  if (server.exec("SELECT current_setting('server_version_num')::int >= 180000").value<bool>()) {
    EXPECT_NE(overlap("without-overlaps-18").verdict, Verdict::none);
  }
}

TEST_F(Evidence, RowsCopiedFromAServerFileAreSeen) {
  namespace fs = std::filesystem;
  fs::permissions(directory.path(), fs::perms::others_exec, fs::perm_options::add);
  const auto copy = [&](const std::string& name, const std::string& rows) {
    const std::string path = directory.write(name, rows);
    fs::permissions(path, fs::perms::others_read, fs::perm_options::add);
    return Words{"COPY tag FROM '" + path + "'"};
  };
  const tool::Spec spec = spec_of("CREATE TABLE tag (name text PRIMARY KEY)",
                                  {copy("up", "a\nb\nc\n"), copy("down", "c\nb\na\n")});
  EXPECT_EQ(check_spec(spec).result.verdict, Verdict::deadlock);
}

TEST_F(Evidence, ASchemaWithoutRowsIsIncomplete) {
  const tool::CheckResult result = with_dump(dumps + "schema-only.sql");
  EXPECT_EQ(result.verdict, Verdict::incomplete);
  EXPECT_TRUE(contains(result.gaps.at(0), "there are no rows in accounts"));
}

TEST_F(Evidence, RealDumpsLoad) {
  EXPECT_EQ(with_dump(dumps + "policy-comment.sql").verdict, Verdict::deadlock);
  EXPECT_EQ(with_dump(dumps + "user-mapping.sql").verdict, Verdict::deadlock);

  const tool::ScratchDatabase shop{shared_server().conninfo()};
  Connection{shop.conninfo()}.exec_script(R"(
    CREATE SCHEMA audit; CREATE EXTENSION citext;
    CREATE TABLE accounts (id serial PRIMARY KEY, balance int, owner citext UNIQUE);
    CREATE TABLE audit.notes (account int REFERENCES accounts);
    CREATE VIEW rich AS SELECT id FROM accounts WHERE balance > 50;
    CREATE POLICY own ON accounts USING (true);
    CREATE TRIGGER same BEFORE UPDATE ON accounts
      FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
    INSERT INTO accounts (balance) VALUES (100), (100))");
  const std::string dump = directory.path() / "dump.sql";
  for (const Words& flags : {Words{"--clean"}, {"--clean", "--if-exists"}, {"--clean", "-C"}}) {
    Words command{shared_server().binaries() / "pg_dump", "-d", shop.conninfo(), "-f", dump};
    command.insert(command.end(), flags.begin(), flags.end());
    ASSERT_EQ(Running{{.command = command}}.finish().status, 0);
    EXPECT_EQ(with_dump(dump).verdict, Verdict::deadlock) << flags.back();
  }
}

TEST_F(Evidence, APoolerIsRefusedByName) {
  const PgBouncer pooler{5};
  const auto refusal = thrown_by<UsageError>([&] {
    return tool::check({.spec = spec_of("SELECT", {{"SELECT"}})},
                       {.server = pooler.conninfo(shared_server().conninfo())});
  });
  EXPECT_TRUE(contains(refusal.what(), "PgBouncer"));
}

TEST_F(Evidence, StatementsThatCommitThemselvesArePrunedLikeAnyOther) {
  const tool::Spec spec =
      spec_of("CREATE TABLE a (n int); CREATE TABLE b (n int)",
              {Words(6, "INSERT INTO a VALUES (1)"), Words(6, "INSERT INTO b VALUES (1)")}, "");
  const tool::CheckResult result = check_spec(spec).result;
  EXPECT_EQ(result.verdict, Verdict::none);
  EXPECT_LE(result.orders_run, 2);
}

TEST_F(Evidence, APlaceholderGetsAHint) {
  for (const std::string placeholder : {"$1", ":account", "?", "%s"}) {
    const tool::Spec spec =
        spec_of("CREATE TABLE t (id int)", {{"DELETE FROM t WHERE id = " + placeholder}});
    const auto error = thrown_by<UsageError>([&] { return check_spec(spec); });
    EXPECT_TRUE(contains(error.fields().hint, "a real value in place of " + placeholder));
  }
}

}  // namespace
}  // namespace unknot::test
