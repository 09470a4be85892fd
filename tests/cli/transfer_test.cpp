#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

class TransferCommand : public Database {
 protected:
  TransferCommand() { create_accounts(); }

  Finished send(const Words& more) {
    Words words{"transfer", "-d", conninfo, "--table", "accounts"};
    words.insert(words.end(), more.begin(), more.end());
    return run_unknot(words);
  }

  /// The exit status and the outcome.
  std::string result(Words words) {
    words.insert(words.end(), {"--format", "json"});
    const Finished finished = send(words);
    return std::to_string(finished.status) + ' ' +
           nlohmann::json::parse(finished.output).at("outcome").get<std::string>();
  }
};

TEST_F(TransferCommand, AsksForMigrateFirst) {
  const Finished early = send({"1", "2", "5"});
  EXPECT_EQ(early.status, 2);
  EXPECT_TRUE(contains(early.errors, "unknot migrate"));
  EXPECT_TRUE(contains(run_unknot({"-d", conninfo, "migrate"}).output, "from version 0"));
  EXPECT_TRUE(contains(run_unknot({"migrate", "-d", conninfo}).output, "already"));
  EXPECT_TRUE(contains(send({"1", "2", "5"}).output, "applied: 5 from 1 to 2"));
}

TEST_F(TransferCommand, GivesEachOutcomeItsStatus) {
  migrate(pool);
  admin.exec("ALTER TABLE accounts ADD CHECK (id <> 3 OR balance <= 100)");
  EXPECT_EQ(result({"--id", "k", "1", "2", "19.99"}), "0 applied");
  EXPECT_EQ(result({"--id", "k", "1", "2", "19.99"}), "0 already_applied");
  EXPECT_EQ(result({"--id", "k", "1", "2", "20"}), "1 key_reused");
  EXPECT_EQ(result({"1", "2", "500"}), "1 insufficient_funds");
  EXPECT_EQ(result({"1", "9", "1"}), "1 unknown_account");
  EXPECT_EQ(result({"1", "1", "1"}), "1 same_account");
  EXPECT_EQ(result({"1", "3", "1"}), "1 rejected");
  for (const char* amount : {"0", "-5", "0.005", "NaN", "1,50"}) {
    EXPECT_EQ(result({"1", "2", amount}), "2 invalid_amount") << amount;
  }
  const Connection holder = holding("LOCK accounts");
  EXPECT_EQ(result({"--timeout", "100ms", "1", "2", "1"}), "3 timed_out");
  EXPECT_EQ(count("unknot.transfers"), 1);
}

TEST_F(TransferCommand, BadUsageMovesNothing) {
  migrate(pool);
  for (const Words& words : std::vector<Words>{{"1", "2"},
                                               {"--id", "", "1", "2", "5"},
                                               {"--id", "\xff", "1", "2", "5"},
                                               {"--format", "dot", "1", "2", "5"},
                                               {"--timeout", "soon", "1", "2", "5"},
                                               {"--key-column", "number", "1", "2", "5"},
                                               {"--output", "/nonexistent/out", "1", "2", "5"}}) {
    const Finished finished = send(words);
    EXPECT_EQ(finished.status, 2) << finished.errors;
    EXPECT_TRUE(finished.errors.starts_with("unknot: "));
  }
  EXPECT_EQ(balance(1), 100);
}

TEST_F(TransferCommand, AnIdThatAnUnsetVariableLeftOutIsNoticed) {
  migrate(pool);
  for (const Words& words : std::vector<Words>{{"--id", "", "1", "2", "5"},
                                               {"--require-id", "1", "2", "5"},
                                               {"--require-id", "--id", " ", "1", "2", "5"},
                                               {"--id", "--require-id", "1", "2", "5"}}) {
    const Finished refused = send(words);
    EXPECT_EQ(refused.status, 2);
    EXPECT_TRUE(contains(refused.errors, "--id"));
  }
  EXPECT_EQ(balance(1), 100);
  EXPECT_EQ(result({"--require-id", "--id", "k", "1", "2", "5"}), "0 applied");
  EXPECT_TRUE(contains(send({"1", "2", "5"}).errors, "a repeat moves the money again"));
  EXPECT_TRUE(contains(send({"--id", "--format=json", "1", "2", "5"}).errors, "looks like no key"));
}

TEST_F(TransferCommand, FindsItsDatabaseByFlagThenUrlThenPgVariables) {
  const Environment variables{{"PGHOST", shared_server().directory()},
                              {"PGUSER", "postgres"},
                              {"PGDATABASE", database.name()}};
  Environment wrong_url = variables;
  wrong_url["DATABASE_URL"] = "host=/nonexistent";
  EXPECT_EQ(run_unknot({"migrate"}, variables).status, 0);
  EXPECT_EQ(run_unknot({"migrate"}, wrong_url).status, 3);
  EXPECT_EQ(run_unknot({"migrate", "-d", database.name()}, wrong_url).status, 0);
}

TEST_F(TransferCommand, WritesToAFileAndKeepsTextAsText) {
  migrate(pool);
  const TemporaryDirectory directory;
  const std::string file = directory.path() / "result";
  EXPECT_EQ(send({"--output", file, "1", "\x1b[2J", "5"}).output, "");
  EXPECT_EQ(tool::read_file(file), "unknown_account: there is no account \\x1b[2J\n");
}

TEST_F(TransferCommand, NeverMovesMoneyWithoutSayingSo) {
  migrate(pool);
  const Finished finished = send({"--output", "/dev/full", "1", "2", "5"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.errors, "The outcome was: applied"));
  const auto id = admin.exec("SELECT id FROM unknot.transfers").value<std::string>();
  EXPECT_TRUE(contains(finished.errors, "--id " + id));
}

TEST(CommandLine, AStrayConnectionStringIsNotEchoed) {
  const Finished finished = run_unknot({"migrate", "postgresql://me:s3cret@%2Fnonexistent/db"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_FALSE(contains(finished.errors, "s3cret"));
}

TEST(CommandLine, HelpIsNoErrorAndAMissingCommandIs) {
  EXPECT_TRUE(contains(run_unknot({"transfer", "--help"}).output, "Example:"));
  EXPECT_EQ(run_unknot({"--version"}).status, 0);
  EXPECT_EQ(run_unknot({}).status, 2);
}

}  // namespace
}  // namespace unknot::test
