#include "sql/sql_files.hpp"

#include "sql/script.hpp"
#include "sql/tokens.hpp"
#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

Words statements_in(const std::string& text) {
  Words found;
  for (const tool::SqlBlock& block : tool::split_script(text, "f")) {
    found.push_back(std::to_string(block.line) + ' ' + block.sql);
  }
  return found;
}

Words steps_in(const std::string& text) {
  const TemporaryDirectory directory;
  const tool::SpecSession session = tool::load_transaction(directory.write("t.sql", text));
  Words found{session.setup ? session.setup->sql : "-"};
  for (const tool::SpecStep& step : session.steps) {
    found.push_back(step.block.sql);
  }
  return found;
}

TEST(Splitting, EndsStatementsWhereTheServerDoes) {
  EXPECT_EQ(statements_in("-- a;\nSELECT ';', $a$;$a$ /* ; */;;\n\nSELECT \";\"\n-- end"),
            (Words{"2 SELECT ';', $a$;$a$", "4 SELECT \";\""}));
  const std::string function =
      "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END";
  const std::string rule = "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)";
  EXPECT_EQ(statements_in(function + ";\n" + rule + "; nonsense"),
            (Words{"1 " + function, "2 " + rule, "2 nonsense"}));
  EXPECT_EQ(statements_in("\\restrict k\nSELECT '\n\\x\nCOPY t FROM stdin;\n'; SELECT U&\"a\""),
            (Words{"2 SELECT '\n\\x\nCOPY t FROM stdin;\n'", "5 SELECT U&\"a\""}));
  EXPECT_EQ(statements_in("SELECT 1_000, 0xFF"), (Words{"1 SELECT 1_000, 0xFF"}));
}

TEST(Splitting, NamesTheLineOfWhatItCannotRead) {
  const auto error_for = [](const std::string& text) {
    return thrown_by<UsageError>([&] { return statements_in(text); }).message();
  };
  EXPECT_EQ(error_for("SELECT 'ééééééééééé';\n\nSELECT 'a;\n"), "f:3: unterminated quoted string");
  EXPECT_TRUE(contains(error_for("SELECT 1;\n\\i other.sql\n"), "f:2: \\i is a command of psql"));
}

TEST(Splitting, WordsLeaveOutCommentsAndLiterals) {
  EXPECT_EQ(tool::sql_words(R"(Select 'a', "B""c" /* d */ FROM Éf)"),
            (Words{"select", "B\"c", "from", "Éf"}));
}

TEST(TransactionFiles, GetTheBeginAndCommitThatTheyLack) {
  EXPECT_EQ(steps_in("SELECT 1"), (Words{"BEGIN", "SELECT 1", "COMMIT"}));
  EXPECT_EQ(steps_in("start transaction; SELECT 1; ROLLBACK TO s"),
            (Words{"start transaction", "SELECT 1", "ROLLBACK TO s", "COMMIT"}));
  EXPECT_EQ(steps_in("SELECT 1; end;"), (Words{"BEGIN", "SELECT 1", "end"}));
  EXPECT_EQ(steps_in("SELECT 1; BEGIN; SELECT 2; COMMIT"),
            (Words{"-", "SELECT 1", "BEGIN", "SELECT 2", "COMMIT"}));
  EXPECT_EQ(steps_in("CREATE INDEX CONCURRENTLY ON t (a)"),
            (Words{"-", "CREATE INDEX CONCURRENTLY ON t (a)"}));
  for (const std::string& bad :
       Words{"-- nothing", "BEGIN; COMMIT", "DROP DATABASE shop", std::string{"S\0E\0", 4}}) {
    EXPECT_THROW(steps_in(bad), UsageError) << bad;
  }
}

TEST_F(Database, ADumpLoadsWithItsRowsAndWithoutItsRoles) {
  admin.exec_script(R"(
    CREATE ROLE clerk;
    CREATE TABLE "Нотатка" (id int GENERATED ALWAYS AS IDENTITY, body text, tags int[], raw bytea);
    INSERT INTO "Нотатка" (body, tags, raw)
    VALUES (E'it''s\t\\N\\u\n\\.\013', '{1,2}', '\x00ff'), (NULL, NULL, NULL), ('', '{}', '');
    CREATE TABLE empty (id int);
    CREATE POLICY own ON empty TO clerk USING (true);
    ALTER TABLE empty OWNER TO clerk;
    GRANT SELECT ON "Нотатка" TO clerk)");
  const std::string all_rows = R"(SELECT json_agg(n ORDER BY id)::text FROM "Нотатка" AS n)";
  const auto expected = admin.exec(all_rows).value<std::string>();
  const Finished dump =
      Running{{.command = {shared_server().binaries() / "pg_dump", "--create", conninfo}}}.finish();
  admin.exec_script("DROP OWNED BY clerk; DROP ROLE clerk");

  const TemporaryDirectory directory;
  const tool::ScratchDatabase copy{shared_server().conninfo()};
  Connection connection{copy.conninfo()};
  for (const tool::SqlBlock& block : tool::load_schema(directory.write("dump.sql", dump.output))) {
    connection.exec_script(block.sql);
  }
  EXPECT_EQ(connection.exec(all_rows).value<std::string>(), expected);
}

}  // namespace
}  // namespace unknot::test
