// The rules hold alike for a transfer that joins a transaction, for both paths of the batcher
// and for the SQL functions.
#include "system/files.hpp"
#include "transfers/each_way.hpp"

namespace unknot::test {
namespace {

INSTANTIATE_TEST_SUITE_P(EachWay, TransferRules,
                         testing::Values(Way::joined, Way::batcher, Way::warm_batcher, Way::sql));

TEST_P(TransferRules, MoveTheMoneyAndJournalIt) {
  EXPECT_EQ(outcome(1, 2, "100.00", "k"), applied);
  EXPECT_EQ(balance(1), 0);
  EXPECT_EQ(balance(2), 200);
  EXPECT_EQ(admin
                .exec("SELECT concat_ws(' ', account_table, key_column, balance_column, "
                      "from_account, to_account, amount) FROM unknot.transfers WHERE id = 'k'")
                .value<std::string>(),
            "public.accounts id balance 1 2 100.00");
}

TEST_P(TransferRules, RefusalsAreNamedAndChangeNothing) {
  EXPECT_EQ(outcome(1, 2, "100.01", "k"), insufficient_funds);
  EXPECT_EQ(outcome(1, 99, "1", "k"), unknown_account);
  EXPECT_EQ(outcome("one", 2, "1", "k"), unknown_account);
  EXPECT_EQ(outcome(1, "99999999999999999999", "1", "k"), unknown_account);
  EXPECT_EQ(outcome(1, 1, "1", "k"), same_account);
  EXPECT_EQ(outcome(1, "01", "1", "k"), same_account);
  EXPECT_EQ(outcome(1, 2, "0", "k"), invalid_amount);
  EXPECT_EQ(outcome(1, 2, "-5", "k"), invalid_amount);
  EXPECT_EQ(outcome(1, 2, "0.005", "k"), invalid_amount);
  EXPECT_EQ(count("accounts WHERE balance <> 100"), 0);
  EXPECT_EQ(outcome(1, 2, "0.0100", "k"), applied);  // no refusal used up the id
}

TEST_P(TransferRules, AnIdMovesMoneyOnce) {
  EXPECT_EQ(outcome(1, 2, "60", "k"), applied);
  EXPECT_EQ(outcome("01", 2, "60.00", "k"), already_applied);  // though it could not pay again
  EXPECT_EQ(outcome(3, 2, "60", "k"), key_reused);
  EXPECT_EQ(outcome(1, 3, "60", "k"), key_reused);
  EXPECT_TRUE(contains(send({1, 2, 6, "k"}).reason, "another amount"));
  accounts.table = "public.accounts";
  EXPECT_EQ(outcome(1, 2, "60", "k"), already_applied);
  admin.exec("CREATE TABLE other (LIKE accounts INCLUDING ALL)");
  accounts.table = "other";
  EXPECT_EQ(outcome(1, 2, "60", "k"), key_reused);
  EXPECT_EQ(balance(1), 40);
}

TEST_P(TransferRules, ARivalWithTheSameIdWinsWhileItIsStillOpen) {
  const auto race = [&](const Transfer& rival, const Transfer& mine) {
    std::future<TransferResult> loser;
    transact(pool, [&](Transaction& tx) {
      ASSERT_TRUE(transfer(tx, accounts, rival).ok());
      loser = in_background([&] { return send(mine); });
      wait_for_waiters();
    });
    return loser.get().outcome;
  };
  EXPECT_EQ(race({1, 2, 60, "same"}, {1, 2, 60, "same"}), already_applied);
  EXPECT_EQ(race({1, 2, 5, "other"}, {3, 4, 5, "other"}), key_reused);
  EXPECT_EQ(balance(1), 35);
  EXPECT_EQ(balance(3), 100);
}

TEST_P(TransferRules, WorkOnOtherNamesAndTypes) {
  const std::string first = "aaaaaaaa-0000-0000-0000-000000000001";
  const std::string second = "aaaaaaaa-0000-0000-0000-000000000002";
  admin.exec(R"(CREATE TABLE "Мої {wallets}" ("Wallet ""Id""" uuid UNIQUE, "cents; --" bigint))");
  admin.exec(R"(INSERT INTO "Мої {wallets}" VALUES ($1, 9007199254740993), ($2, 1))", first,
             second);
  accounts = {
      .table = "Мої {wallets}", .key_column = "Wallet \"Id\"", .balance_column = "cents; --"};
  spare = {first, second};
  EXPECT_EQ(outcome("AAAAAAAA000000000000000000000001", second, "9007199254740992"), applied);
  EXPECT_EQ(outcome(first, second, "0.5"), invalid_amount);
  EXPECT_EQ(outcome(first, "not-a-uuid", "1"), unknown_account);
  EXPECT_EQ(outcome(first, "{" + first + "}", "1"), same_account);
  EXPECT_EQ(count(R"("Мої {wallets}" WHERE "cents; --" IN (1, 9007199254740993))"), 2);
}

TEST_P(TransferRules, SpellingsOfACaseBlindKeyAreOneAccount) {
  if (!has_icu()) {
    GTEST_SKIP() << "the server has no ICU";
  }
  admin.exec_script(R"(
    CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    ALTER TABLE accounts ALTER id TYPE text COLLATE blind USING chr(96 + id))");
  spare = {"e", "f"};
  EXPECT_EQ(outcome("A", "b", "1", "k"), applied);
  EXPECT_EQ(outcome("A", "b", "1", "k"), already_applied);
  EXPECT_EQ(outcome("A", "a", "1"), same_account);
}

TEST_P(TransferRules, WorkForARoleWithTheDocumentedGrants) {
  const std::string role = database.name();
  const std::string page = tool::read_file(UNKNOT_TEST_DATA "/../../docs/schema.md");
  const std::size_t start = page.find("GRANT USAGE");
  std::string grants = page.substr(start, page.find("```", start) - start);
  for (std::size_t at = 0; (at = grants.find("TO app")) != std::string::npos;) {
    grants.replace(at + 3, 3, role);
  }
  admin.exec_script("CREATE ROLE " + role + "; REVOKE ALL ON FUNCTION unknot.fail FROM PUBLIC; " +
                    grants);
  pool = Pool{conninfo + " options='-c role=" + role + "'"};
  migrate(pool);
  EXPECT_EQ(outcome(1, 2, "1"), applied);
  EXPECT_EQ(transact_once(pool, {"k"}, [](Transaction& tx) { return next_number(tx, "n"); }), 1);
  EXPECT_EQ(prune_idempotency_keys(pool, 0s), 1);
  EXPECT_EQ(SessionLock(pool, "a", {.fencing = true}).fencing_token(), 1);
}

TEST_P(TransferRules, AnUnboundedNumericKeepsEveryDigit) {
  admin.exec("ALTER TABLE accounts ALTER balance TYPE numeric");
  EXPECT_EQ(outcome(1, 2, "0.000000000000000000000001"), applied);
  EXPECT_EQ(balance(1), Decimal{"99.999999999999999999999999"});
}

TEST_P(TransferRules, ABalanceThatIsNoNumberIsAnError) {
  admin.exec_script(R"(ALTER TABLE accounts ALTER balance DROP NOT NULL;
                       UPDATE accounts SET balance = 'NaN' WHERE id = 1;
                       UPDATE accounts SET balance = NULL WHERE id = 2)");
  EXPECT_THROW(outcome(1, 3, "1"), UsageError);
  EXPECT_THROW(outcome(3, 2, "1"), UsageError);
  EXPECT_EQ(balance(3), 100);
}

TEST_P(TransferRules, ATriggerThatDropsAnUpdateLosesNoMoney) {
  admin.exec_script(R"(
    CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER skip BEFORE UPDATE ON accounts FOR EACH ROW WHEN (new.id = 2)
      EXECUTE FUNCTION skip())");
  EXPECT_TRUE(contains(thrown_by<Error>([&] { outcome(1, 2, "1"); }).what(), "trigger"));
  EXPECT_EQ(balance(1), 100);
}

TEST_P(TransferRules, ABadSetUpIsNamed) {
  const auto refusal = [&] { return thrown_by<Error>([&] { outcome(1, 2, "1"); }); };
  admin.exec("ALTER TABLE accounts ADD rough float8");
  accounts = {.balance_column = "rough"};
  EXPECT_TRUE(contains(refusal().message(), "double precision"));
  accounts = {.balance_column = "id"};
  EXPECT_TRUE(contains(refusal().message(), "cannot be both"));
  admin.exec_script(
      "CREATE TABLE parent (LIKE accounts INCLUDING ALL); CREATE TABLE child () INHERITS (parent)");
  accounts = {.table = "parent"};
  EXPECT_TRUE(contains(refusal().hint(), "INHERITS"));
  accounts = {.limit_column = "rough"};
  EXPECT_TRUE(contains(refusal().message(), "double precision"));
  accounts = {.currency_column = "curency"};
  EXPECT_TRUE(contains(refusal().message(), "no column \"curency\""));
  accounts = {.table = "accounts; SELECT 1"};
  EXPECT_TRUE(contains(refusal().message(), "there is no table"));
  accounts = {};
  admin.exec("DROP SCHEMA unknot CASCADE");
  EXPECT_TRUE(GetParam() == Way::sql || contains(refusal().hint(), "unknot migrate"));
}

TEST_F(Transfers, AnIdCanBeRequired) {
  const Accounts strict{.require_id = true};
  TransferBatcher batcher{pool, strict};
  EXPECT_THROW(std::ignore = batcher.transfer({1, 2, 5, ""}), UsageError);
  EXPECT_THROW(std::ignore =
                   transact(pool, [&](Transaction& tx) { return transfer(tx, strict, {1, 2, 5}); }),
               UsageError);
  EXPECT_EQ(batcher.transfer({1, 2, 5, "order-1"}).outcome, applied);
  EXPECT_EQ(balance(1), 95);
}

TEST_F(Transfers, AJoinedTransferSharesItsTransactionsFate) {
  const auto work = [&](Transaction& tx) {
    EXPECT_EQ(transfer(tx, {}, {"x", 2, 10}).outcome, unknown_account);
    EXPECT_EQ(transfer(tx, {}, {1, 2, 100}).outcome, applied);
    EXPECT_EQ(transfer(tx, {}, {2, 3, 200}).outcome, applied);
    throw std::domain_error{"changed my mind"};
  };
  EXPECT_THROW(transact(pool, work), std::domain_error);
  EXPECT_EQ(balance(1), 100);
  EXPECT_EQ(count("unknot.transfers"), 0);
}

}  // namespace
}  // namespace unknot::test
