// Limits, currencies, legs and reversals, by every path.
#include "transfers/each_way.hpp"

namespace unknot::test {
namespace {

struct Scenario {
  MultiLegTransfer request;
  TransferOutcome outcome;
  std::optional<int> leg;
  std::string reason;
  std::string balances;  ///< afterwards
};

// World has no limit, ann may owe 50, bob must keep 10, and usd is in another currency.
constexpr const char* wallets_sql = R"(
  CREATE TABLE wallets (name text PRIMARY KEY, balance bigint, lowest integer, currency char(3));
  INSERT INTO wallets VALUES ('ann', 0, -50, 'EUR'), ('bob', 0, 10, 'EUR'), ('fee', 0, 0, 'EUR'),
    ('usd', 0, 0, 'USD'), ('world', 0, NULL, 'EUR'), ('world$', 0, NULL, 'USD'),
    ('x', 9, 0, NULL), ('y', 9, 0, NULL))";

std::vector<Scenario> wallet_scenarios() {
  const std::vector<Leg> sale{{"ann", "bob", 40}, {"bob", "fee", 4}};
  const std::string sold = "60 36 4 0 -100 0";
  return {
      {{{{"world", "ann", 100}}, "top-up"}, applied, {}, "", "100 0 0 0 -100 0"},
      {{sale, "sale"}, applied, {}, "", sold},
      {{sale, "sale"}, already_applied, {}, "", sold},
      {{{sale[0]}, "sale"}, key_reused, {}, "another number of legs", sold},
      {{{sale[0], {"bob", "fee", 5}}, "sale"}, key_reused, {}, "another amount", sold},
      {{{{"world", "ann", 100}, sale[0]}, "top-up"}, key_reused, {}, "number of legs", sold},
      {{{{"ann", "fee", 111}}}, insufficient_funds, 1, "below its limit of -50", sold},
      {{{{"bob", "fee", 27}}}, insufficient_funds, 1, "below its limit of 10", sold},
      {{{{"fee", "ann", 5}, {"ann", "fee", 5}}},
       insufficient_funds,
       1,
       "leg 1: account fee holds less than 5",
       sold},
      {{{sale[0], {"fee", "ann", 5}, {"ann", "bob", 0}}}, insufficient_funds, 2, "leg 2: ", sold},
      {{{sale[0], {"ann", "bob", 0}}}, invalid_amount, 2, "not above zero", sold},
      {{{sale[0], {"ann", "bob", Decimal{"0.5"}}}}, invalid_amount, 2, "would round 0.5", sold},
      {{{sale[0], sale[1], {"ann", "nobody", 1}}}, unknown_account, 3, "no account nobody", sold},
      {{{sale[0], {"bob", "bob", 1}}}, same_account, 2, "both the sender", sold},
      {{{{"ann", "usd", 1}}},
       currency_mismatch,
       1,
       "ann holds EUR, and account usd holds USD",
       sold},
      {{{{"ann", "x", 1}}}, currency_mismatch, 1, "x holds NULL", sold},
      {{{{"ann", "fee", 5}, {"fee", "ann", 9}}}, applied, {}, "", "64 36 0 0 -100 0"},
      {{{{"ann", "world", 114}, {"world$", "usd", 120}}}, applied, {}, "", "-50 36 0 120 14 -120"},
      {{{{"bob", "ann", 26}}, "sale/leg-2"}, applied, {}, "", "-24 10 0 120 14 -120"},
  };
}

TEST_P(TransferRules, GiveEachScenarioItsOutcome) {
  admin.exec_script(wallets_sql);
  accounts = {"wallets", "name", "balance", false, "lowest", "currency"};
  spare = {"x", "y"};
  int row = 0;
  for (const Scenario& scenario : wallet_scenarios()) {
    SCOPED_TRACE(++row);
    const MultiLegResult result = send_legs(scenario.request);
    EXPECT_EQ(result.outcome, scenario.outcome);
    EXPECT_EQ(result.leg, scenario.leg);
    EXPECT_TRUE(contains(result.reason, scenario.reason));
    EXPECT_EQ(admin
                  .exec("SELECT string_agg(balance::text, ' ' ORDER BY name COLLATE \"C\") "
                        "FROM wallets WHERE currency IS NOT NULL")
                  .value<std::string>(),
              scenario.balances);
  }
}

TEST_P(TransferRules, JournalEachLegWithItsBalances) {
  const std::vector<Leg> legs{{"01", 2, Decimal{"10.500"}}, {2, 3, 110}, {3, 1, 1}};
  ASSERT_EQ(send_legs({legs, "k", R"({"order": 7})"}).outcome, applied);
  ASSERT_EQ(send_legs({{{1, 2, 1}, {2, 1, 1}}, "k/leg-2"}).outcome, applied);
  std::string seen;
  for (const auto& leg : transact(pool, [](Transaction& tx) { return find_transfer(tx, "k"); })) {
    seen += leg.id + ' ' + std::to_string(leg.leg) + '/' + std::to_string(leg.legs) + ' ' +
            leg.from + '=' + leg.from_balance.value_or(0).to_string() + ' ' + leg.to + '=' +
            leg.to_balance.value_or(0).to_string() + ' ' + leg.metadata + '\n';
  }
  EXPECT_EQ(seen,
            "k 1/3 1=89.50 2=110.50 {\"order\": 7}\n"
            "k 2/3 2=0.50 3=210.00 {\"order\": 7}\n"
            "k 3/3 3=209.00 1=90.50 {\"order\": 7}\n");

  const auto copied = admin.exec("SELECT id FROM unknot.transfers WHERE part_of = 'k' AND leg = 3");
  EXPECT_EQ(outcome(3, 1, "1", copied.value<std::string>()), key_reused);
}

TEST_P(TransferRules, WriteNoLegWhenARivalTakesTheId) {
  std::future<MultiLegResult> loser;
  transact(pool, [&](Transaction& tx) {
    ASSERT_TRUE(transfer(tx, accounts, {1, 2, 5, "k"}).ok());
    loser = in_background([&] { return send_legs({{{3, 4, 1}, {4, 3, 2}}, "k"}); });
    wait_for_waiters();
  });
  EXPECT_EQ(loser.get().outcome, key_reused);
  EXPECT_EQ(count("unknot.transfers WHERE from_account IN ('3', '4')"), 0);
  EXPECT_EQ(accounts_at_odds_with_journal(), 0);
}

TEST_P(TransferRules, RefuseWhatIsPastTheirLimits) {
  EXPECT_THROW(std::ignore = send_legs({}), UsageError);
  std::vector<Leg> legs(1000, {1, 2, Decimal{"0.01"}});
  EXPECT_EQ(send_legs({legs}).outcome, applied);
  legs.push_back(legs.back());
  EXPECT_THROW(std::ignore = send_legs({legs}), UsageError);
  EXPECT_THROW(std::ignore = send({1, 2, 1, "k", '"' + std::string(65'536, 'x') + '"'}),
               UsageError);
  EXPECT_EQ(thrown_by<Error>([&] { return send({1, 2, 1, "k", "{not json"}); }).sqlstate(),
            "22P02");
  EXPECT_TRUE(
      contains(thrown_by<Error>([&] { return send({1, 2, 1, "k", "1e99999"}); }).what(), "64 KiB"));
  admin.exec("ALTER TABLE accounts ADD lowest numeric DEFAULT 'NaN'");
  admin.exec("UPDATE accounts SET lowest = '-Infinity' WHERE id > 1");
  accounts.limit_column = "lowest";
  EXPECT_THROW(outcome(1, 2, "1"), UsageError);
  EXPECT_EQ(outcome(2, 1, "1"), applied);
  EXPECT_EQ(balance(1), 91);
}

TEST_P(TransferRules, ReverseATransferOnce) {
  ASSERT_EQ(send_legs({{{1, 2, 100}, {2, 3, 150}}, "sale"}).outcome, applied);
  ASSERT_EQ(outcome(3, 4, "200", "spent"), applied);
  EXPECT_EQ(reverse({"sael", "refund"}).outcome, unknown_transfer);
  EXPECT_EQ(reverse({"sale", "refund"}).outcome, insufficient_funds);

  std::future<MultiLegResult> second;
  transact(pool, [&](Transaction& tx) {
    ASSERT_EQ(reverse_transfer(tx, accounts, {"spent", "first"}).outcome, applied);
    second = in_background([&] { return reverse({"spent", "second"}); });
    wait_for_waiters();
  });
  EXPECT_EQ(second.get().reason, "transfer spent was reversed by first");

  EXPECT_EQ(reverse({"sale", "refund"}).outcome, applied);
  EXPECT_EQ(reverse({"sale", "refund"}).outcome, already_applied);
  EXPECT_EQ(reverse({"sale", "again"}).outcome, already_reversed);
  EXPECT_EQ(send_legs({{{3, 2, 150}, {2, 1, 100}}, "refund"}).outcome, key_reused);
  EXPECT_EQ(count("accounts WHERE balance <> 100"), 0);
}

TEST_F(Transfers, ARefusedLegLeavesNoTraceForTheRestOfItsGroup) {
  TransferBatcher batcher{pool};
  Connection gate = holding("LOCK accounts");
  auto first = batcher.submit({5, 6, 1});
  wait_for_waiters();
  auto refused = batcher.submit_legs({{{1, 2, 100}, {3, 4, 101}}});
  auto poor = batcher.submit({2, 4, 101});
  auto rich = batcher.submit({1, 4, 100});
  gate.exec("COMMIT");
  EXPECT_TRUE(first.get().ok());
  EXPECT_EQ(refused.get().leg, 2);
  EXPECT_EQ(poor.get().outcome, insufficient_funds);
  EXPECT_EQ(rich.get().outcome, applied);
}

TEST_F(Transfers, ARepeatIsKnownAfterALongRunOfNewIds) {
  TransferBatcher batcher{pool};
  for (int round = 0; round < 210; ++round) {
    ASSERT_TRUE(batcher.transfer({1, 2, Decimal{"0.01"}, std::to_string(round)}).ok());
  }
  EXPECT_EQ(batcher.transfer({1, 2, Decimal{"0.01"}, "7"}).outcome, already_applied);
  EXPECT_EQ(balance(1), Decimal{"97.90"});
}

TEST_F(Transfers, AWidenedColumnIsJournalledInFull) {
  admin.exec("ALTER TABLE accounts ALTER balance TYPE bigint");
  TransferBatcher batcher{pool};
  warm_up(batcher);
  admin.exec_script(R"(ALTER TABLE accounts ALTER balance TYPE numeric(14,2);
                       SELECT unknot.transfer('accounts', 'a', '1', '2', 0.25))");
  ASSERT_TRUE(batcher.transfer({1, 2, 1, "b"}).ok());
  EXPECT_EQ(count("unknot.transfers WHERE id = 'b' AND from_balance = 98.75"), 1);
}

TEST_F(Transfers, SqlTakesArgumentsOfAnyCollation) {
  if (!has_icu()) {
    GTEST_SKIP() << "the server has no ICU";
  }
  admin.exec_script(R"(
    CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE TABLE given AS SELECT '1'::text COLLATE blind AS one;
    SELECT unknot.transfer('accounts', one, one, '2', 5) FROM given;
    SELECT unknot.reverse_transfer('accounts', 'back', one) FROM given;
    SELECT unknot.set_limit(one, 1), unknot.set_paused(one, false), unknot.enqueue(one),
           unknot.set_schedule(one, one, '@daily'), unknot.set_schedule(one, one, '@daily'),
           unknot.remove_schedule(one, one), unknot.prune_jobs(one) FROM given;
    CREATE TABLE twins (id text COLLATE blind, balance int);
    CREATE UNIQUE INDEX ON twins (id COLLATE "C");
    INSERT INTO twins VALUES ('ann', 100), ('ANN', 5), ('bob', 0))");
  EXPECT_EQ(count("given, unknot.account_history('accounts', one)"), 2);
  EXPECT_EQ(count("given, unknot.find_transfer(one)"), 1);
  EXPECT_EQ(count("given, unknot.claim(one)"), 1);
  EXPECT_THROW(admin.exec("SELECT unknot.transfer('twins', 'k', 'ann', 'bob', 1)"), Error);
}

TEST_F(Transfers, SqlRefusesWhatCppCannotEvenSay) {
  const auto result = [&](const std::string& arguments) {
    return admin.exec("SELECT outcome FROM unknot.transfer('accounts', " + arguments + ")")
        .value<std::string>();
  };
  for (const std::string amount : {"'NaN'", "'Infinity'", "NULL"}) {
    EXPECT_EQ(result("'k', '1', '2', " + amount), "invalid_amount");
  }
  EXPECT_EQ(result("'k', NULL, '2', 1"), "unknown_account");
  EXPECT_TRUE(contains(thrown_by<Error>([&] { result("NULL, '1', '2', 1"); }).what(), "id must"));
  const char* misspelt = R"(SELECT unknot.transfer_legs('accounts', 'k', '[{"from": 1}]'))";
  EXPECT_TRUE(contains(thrown_by<Error>([&] { admin.exec(misspelt); }).what(), "from_account"));

  admin.exec_script("CREATE ROLE " + database.name() + "; GRANT USAGE ON SCHEMA unknot TO " +
                    database.name() + "; SET ROLE " + database.name());
  EXPECT_EQ(thrown_by<Error>([&] { result("'k', '1', '2', 1"); }).sqlstate(), "42501");
}

}  // namespace
}  // namespace unknot::test
