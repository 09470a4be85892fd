#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class LedgerCommands : public Database {
 protected:
  LedgerCommands() {
    create_accounts(4);
    migrate(pool);
  }

  void pay(const Transfer& request) {
    ASSERT_TRUE(transact(pool, [&](Transaction& tx) { return transfer(tx, {}, request); }).ok());
  }

  /// As a release that kept no balances would.
  void pay_as_before(const std::string& id, int from, int to) {
    pay({from, to, 1, id});
    admin.exec("UPDATE unknot.transfers SET from_balance = NULL, to_balance = NULL WHERE id = $1",
               id);
  }

  Finished unknot(Words words) {
    words.insert(words.end(), {"-d", conninfo});
    return run_unknot(words);
  }
};

TEST_F(LedgerCommands, AuditNamesTheAccountAndThePlace) {
  EXPECT_TRUE(contains(unknot({"audit"}).errors, "nothing was checked"));
  pay({1, 2, 10, "a"});
  pay_as_before("b", 1, 2);
  const Connection open = holding("SELECT unknot.transfer('accounts', 'open', '3', '4', 1)");
  EXPECT_EQ(unknot({"audit"}).output,
            "public.accounts.balance: 2 of 2 accounts agree with the journal's 2 legs.\n"
            "  Taken on trust: 4 accounts had a balance before any transfer.\n"
            "  If all accounts opened with the same balance, check that with --opening-balance.\n");

  admin.exec("UPDATE accounts SET balance = balance + 5 WHERE id = 1");
  EXPECT_TRUE(contains(unknot({"audit"}).output,
                       "Account 1: the table has 94.00, and by the journal it should hold 89.00"));
  pay({1, 2, 4, "c"});
  pay({1, 2, 4, "d"});
  admin.exec("DELETE FROM accounts WHERE id = 2");
  const Finished finished = unknot({"audit", "--table", "accounts", "--format", "json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(nlohmann::json::parse(finished.output)["ledgers"][0]["mismatches"],
            nlohmann::json::parse(R"([
    {"account": "1", "last_agreed": {"position": 1, "id": "a"},
     "noticed_at": {"position": 4, "id": "c"}, "expected": "85.00", "found": "90.00"},
    {"account": "2", "last_agreed": {"position": 5, "id": "d"}, "noticed_at": null,
     "expected": "119.00", "found": null}])"));
}

TEST_F(LedgerCommands, AuditSaysWhatItCouldNotCheck) {
  pay_as_before("a", 1, 2);
  admin.exec("UPDATE accounts SET balance = 7 WHERE id = 4");
  EXPECT_TRUE(contains(unknot({"audit"}).output, "Not checked: 2 more"));
  EXPECT_EQ(unknot({"audit"}).status, 3);
  const Finished finished = unknot({"audit", "--opening-balance", "100"});
  EXPECT_TRUE(contains(finished.output, "3 of 4 accounts agree"));
  EXPECT_TRUE(contains(finished.output, "They part after the opening balance"));
  EXPECT_EQ(unknot({"audit", "--table", "acounts"}).status, 2);
  admin.exec("ALTER TABLE accounts RENAME TO wallets");
  EXPECT_TRUE(contains(unknot({"audit"}).errors, "If it was renamed"));
}

TEST_F(LedgerCommands, AuditKnowsAnAccountByAnyOfItsKeys) {
  admin.exec_script(R"(
    ALTER TABLE accounts ADD number int UNIQUE; UPDATE accounts SET number = id + 1 WHERE id <> 2;
    SELECT unknot.transfer('accounts', 'a', '2', '4', 10, key_column => 'number');
    SELECT unknot.transfer('accounts', 'b', '2', '3', 5))");
  EXPECT_TRUE(contains(unknot({"audit", "--opening-balance", "100"}).output, "4 of 4 accounts"));
}

TEST_F(LedgerCommands, AStatementKeepsUsersTextAsText) {
  pay_as_before("old", 1, 2);
  const std::string id = "=1+1,\"\x1b[2J\n";
  ASSERT_EQ(unknot({"transfer", "--table", "accounts", "--id", id, "--metadata",
                    R"({"n": 0.10000000000000000001})", "2", "1", "2.50"})
                .status,
            0);
  const auto print = [&](const std::string& format, const std::string& last = "0") {
    return unknot({"statement", "--table", "accounts", "--format", format, "--last", last, "1"})
        .output;
  };
  EXPECT_TRUE(contains(print("text"), "not kept"));
  EXPECT_TRUE(contains(print("text"), R"(=1+1,"\x1b[2J {"n")"));
  EXPECT_TRUE(contains(print("csv"), ",\"old\",1,1,\"2\",-1,,"));
  EXPECT_TRUE(contains(print("csv"), ",\"'=1+1,\"\"\x1b[2J\n\",1,1,\"2\",2.50,101.50,"));
  EXPECT_TRUE(contains(print("json"), "0.10000000000000000001"));
  EXPECT_EQ(nlohmann::json::parse(print("json"))["lines"][0]["balance"], nullptr);
  EXPECT_EQ(nlohmann::json::parse(print("json", "1"))["lines"][0]["id"], id);
  EXPECT_EQ(unknot({"statement", "--table", "accounts", "99"}).status, 2);
}

}  // namespace
}  // namespace unknot::test
