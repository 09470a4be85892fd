// What becomes of source lines between the application and the report.
#include "record/fixture.hpp"
#include "recording/file.hpp"

namespace unknot::test {
namespace {

const std::string database_helper = R"(import psycopg2
connection = psycopg2.connect("")
connection.autocommit = True
def query(sql, *values):
    connection.cursor().execute(sql, values)
)";

const std::string payments = R"(from db import query
def pay(payer, payee):
    query("BEGIN")
    query("UPDATE accounts SET balance = balance - 1 WHERE id = %s", payer)
    query("UPDATE accounts SET balance = balance + 1 WHERE id = %s", payee)
    query("COMMIT")
pay(1, 2)
pay(2, 1)
)";

class Lines : public Record {
 protected:
  void SetUp() override {
    Record::SetUp();
    create_accounts();
    std::filesystem::create_directories(directory.path() / ".git");
    std::filesystem::create_directories(directory.path() / "app/site-packages");
  }

  void put(const std::string& name, const std::string& content) {
    tool::write_file(directory.path() / name, content);
  }

  /// From within the folder app.
  Finished record_there(Words flags, const Words& command) {
    flags.insert(flags.begin(), {"record", "-d", conninfo, "--format", "json"});
    flags.emplace_back("--");
    flags.insert(flags.end(), command.begin(), command.end());
    Finished finished = run_there(flags, "app");
    report = nlohmann::json::parse(finished.output, nullptr, false);
    return finished;
  }

  static Words python(const std::string& file) { return {"/usr/bin/python3", "-B", file}; }
  nlohmann::json first_location() { return report.at("findings").at(0).at("locations").at(0); }
  using Places = std::set<std::string>;
};

TEST_F(Lines, AreRelativeToTheRepositoryAndOutlastTheCode) {
  put("app/db.py", database_helper);
  put("app/pay.py", payments);
  const std::string saved = directory.path() / "recording";
  record_there({"--library", "db.py", "--save-recording", saved}, python("pay.py"));
  const nlohmann::json recorded = report.at("findings").at(0).at("locations");
  EXPECT_EQ(places(), Places{"pay.py:4 pay.py:5"});
  EXPECT_EQ(first_location()["file"], "app/pay.py");
  EXPECT_EQ(first_location()["function"], "pay");
  EXPECT_TRUE(contains(first_location()["code"].get<std::string>(), "balance - 1"));
  EXPECT_EQ(first_location()["stack"].size(), 2);

  std::filesystem::remove_all(directory.path() / "app");
  report = nlohmann::json::parse(
      run_unknot({"analyze", "-d", conninfo, saved, "--format", "json"}).output);
  EXPECT_EQ(report.at("findings").at(0).at("locations"), recorded);
}

TEST_F(Lines, AreNamedInTheAdviceOnTwoTables) {
  admin.exec("CREATE TABLE stock AS SELECT 7 AS id, 5 AS units");
  admin.exec("ALTER TABLE stock ADD PRIMARY KEY (id)");
  put("app/db.py", database_helper);
  put("app/shop.py", R"(from db import query
query("BEGIN")
query("UPDATE accounts SET balance = balance - 1 WHERE id = 1")
query("UPDATE stock SET units = units - 1 WHERE id = 7")
query("COMMIT")
query("BEGIN")
query("UPDATE stock SET units = 9 WHERE id = 7")
query("UPDATE accounts SET balance = 9 WHERE id = 1")
query("COMMIT")
)");
  record_there({"--library", "db.py"}, python("shop.py"));
  const std::string finding = report.at("findings").at(0).dump();
  EXPECT_TRUE(contains(finding, "lock of app/shop.py:8 before that of app/shop.py:7") ||
              contains(finding, "lock of app/shop.py:4 before that of app/shop.py:3"))
      << finding;
}

TEST_F(Lines, MoveWithoutChangingTheIdOrTheSql) {
  put("app/db.py", database_helper);
  const auto run = [&](Words flags, const std::string& source) {
    put("app/pay.py", source);
    flags.insert(flags.end(), {"--library", "db.py", "--save-recording", "recording"});
    record_there(flags, python("pay.py"));
    Words sent{report.at("findings").at(0).at("id"), report["findings"][0]["callers"][0]["id"]};
    for (const auto& one : tool::load_recording(directory.path() / "app/recording").transactions) {
      for (const tool::Statement& statement : one.statements) {
        sent.push_back(*statement.sql);
      }
    }
    return sent;
  };
  const Words plain = run({"--no-preload"}, payments);
  EXPECT_EQ(places(), Places{""});
  EXPECT_EQ(run({}, "\n\n" + payments), plain);
  EXPECT_EQ(places(), Places{"pay.py:6 pay.py:7"});
}

TEST_F(Lines, SkipAHelperThatSendsEverything) {
  put("app/db.py", database_helper);
  put("app/pay.py", payments +
                        "query('SELECT 1 FROM accounts')\n"
                        "query('DELETE FROM accounts WHERE id = 3')\n");
  record_there({}, python("pay.py"));
  EXPECT_EQ(places(), Places{"pay.py:4 pay.py:5"});
  EXPECT_EQ(first_location()["stack"][0]["file"], "app/db.py");

  std::filesystem::rename(directory.path() / "app/pay.py", directory.path() / "app/db_test.py");
  record_there({}, python("db_test.py"));
  EXPECT_EQ(places(), Places{"db.py:5"});
}

TEST_F(Lines, StayWhereOneCallSendsMuch) {
  put("app/site-packages/db.py", database_helper + R"(def pay(payer, payee):
    query("BEGIN; SELECT FROM accounts; DELETE FROM accounts WHERE id = 9")
    for one in payer, payee:
        query("UPDATE accounts SET balance = 0 WHERE id = %s", one)
    query("COMMIT")
)");
  put("app/pay.py", R"(import sys; sys.path.append("site-packages"); import db
def pay(payer, payee):
    db.pay(payer, payee)
pay(1, 2)
pay(2, 1)
)");
  record_there({}, python("pay.py"));
  EXPECT_EQ(places(), Places{"pay.py:3"});
}

TEST_F(Lines, ShowThatADeletionIsATestsOwn) {
  const auto deleting_from = [&](const std::string& file) {
    const std::string script = in_transaction(credit(2) + credit(1)) +
                               "DELETE FROM accounts WHERE id < 3 /*file='" + file +
                               "',line='1'*/;";
    use_new_database();
    Connection{conninfo}.exec_script(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts VALUES (1), "
        "(2)");
    return findings_in(script);
  };
  EXPECT_EQ(deleting_from("app/latest.go"), confirmed);
  EXPECT_EQ(deleting_from("app/pay_test.go"), none);
  EXPECT_EQ(report["scaffolding"].size(), 1);
}

TEST_F(Lines, InAPackageCountOnRequest) {
  put("app/site-packages/db.py", database_helper);
  put("app/site-packages/pay.py", payments);
  const Words command = python("site-packages/pay.py");
  EXPECT_TRUE(contains(record_there({"--code", "nowhere"}, command).errors, "--code nowhere"));
  record_there({}, command);
  EXPECT_EQ(places(), Places{""});
  record_there({"--code", "site-packages", "--library", "site-packages/db.py"}, command);
  EXPECT_EQ(places(), Places{"pay.py:4 pay.py:5"});
}

TEST_F(Lines, ComeFromTagsStatementByStatement) {
  put("app/pay me.go", "one\r\n\ttwo()\r\n");
  const auto transfer = [](int payer, int payee, const std::string& between) {
    const std::string update = "UPDATE accounts SET balance = 0 WHERE id = ";
    return "BEGIN;" + update + std::to_string(payer) + " /*file='pay%20me.go',line='2'*/" +
           between + "/*source_location='%2Fetc%2Fpasswd%3A1%3Ain x'*/" + update +
           std::to_string(payee) + ";COMMIT;\n";
  };
  for (const char* between : {";", "\\;"}) {  // psql sends the latter as one message
    record_there({}, psql(transfer(1, 2, between) + transfer(2, 1, between)));
    EXPECT_EQ(places(), Places{"passwd:1 pay me.go:2"}) << between;
    const nlohmann::json& locations = report.at("findings").at(0).at("locations");
    for (const nlohmann::json& location : locations) {
      EXPECT_EQ(location["code"], location["line"] == 2 ? "two()" : nlohmann::json{});
    }
  }
}

}  // namespace
}  // namespace unknot::test
