#include "locks/ways_in.hpp"

namespace unknot::test {
namespace {

using KeyList = std::vector<Key>;

class RowLocks : public AnyWayIn {
 protected:
  RowLocks() { create_accounts(12); }

  LockedRows lock(std::string_view table, const Names& columns, const Keys& keys,
                  const RowLockOptions& options = {}) {
    LockedRows rows;
    in_transaction([&](Transaction& tx) { rows = lock_rows(tx, table, columns, keys, options); });
    return rows;
  }

  std::string refusal(std::string_view table, const Names& columns, const Keys& keys) {
    return thrown_by<UsageError>([&] { lock(table, columns, keys); }).what();
  }
};

INSTANTIATE_TEST_SUITE_P(EachWayIn, RowLocks, all_ways_in);

TEST_P(RowLocks, IntegersLockInNumericOrderWithMissingKeysReported) {
  const LockedRows rows = lock("accounts", "id", {10, 99, 9, 2, 10, 5'000'000'000});
  EXPECT_EQ(rows.locked, (KeyList{2, 9, 10}));
  EXPECT_EQ(rows.missing, (KeyList{99, 5'000'000'000}));
  EXPECT_FALSE(rows.all_locked());
  EXPECT_TRUE(lock("accounts", "id", std::vector<int>{}).all_locked());
  EXPECT_EQ(lock("accounts", "id", 3).locked, KeyList{3});
}

TEST_P(RowLocks, TheServerReallyTakesThemInThatOrder) {
  admin.exec("UPDATE accounts SET balance = 1 WHERE id = 1");  // now last in the heap
  Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  auto locker = in_background([&] { return lock("accounts", "id", {3, 2, 1}); });
  wait_for_waiters();
  EXPECT_EQ(
      admin.exec("SELECT id FROM accounts WHERE id <= 3 FOR UPDATE SKIP LOCKED").column<int>(),
      std::vector{3});
  holder.exec("COMMIT");
  EXPECT_TRUE(locker.get().all_locked());
}

TEST_P(RowLocks, TextFollowsTheColumnsCollation) {
  if (!has_icu()) {
    GTEST_SKIP() << "the server has no ICU";
  }
  admin.exec_script(R"(CREATE TABLE words (word varchar(2) COLLATE "en-US-x-icu" PRIMARY KEY);
                       INSERT INTO words VALUES ('a'), ('B'), ('_z'))");
  const LockedRows rows = lock("words", "word", {"B", "a", "_z", "_zz", "'\"\\,"});
  EXPECT_EQ(rows.locked, (KeyList{"_z", "a", "B"}));
  EXPECT_EQ(rows.missing, (KeyList{"_zz", "'\"\\,"}));
}

TEST_P(RowLocks, UuidAndCompositeKeys) {
  const std::string low = "0aaaaaaa-0000-0000-0000-000000000000";
  const std::string high = "FAAAAAAA-0000-0000-0000-000000000000";
  admin.exec("CREATE TABLE stock (depot uuid, shelf int, PRIMARY KEY (depot, shelf))");
  admin.exec("INSERT INTO stock VALUES ($1, 10), ($1, 9), ($2, 1)", low, high);
  const LockedRows rows =
      lock("stock", {"shelf", "depot"}, {{1, high}, {10, low}, {9, low}, {1, low}});
  EXPECT_EQ(rows.locked, (KeyList{{9, low}, {10, low}, {1, high}}));
  EXPECT_EQ(rows.missing, (KeyList{{1, low}}));
  const std::vector<std::pair<std::string, int>> pairs{{high, 1}};
  EXPECT_TRUE(lock("stock", {"depot", "shelf"}, pairs).all_locked());
}

TEST_P(RowLocks, AnotherUniqueKeyStillLocksInPrimaryKeyOrder) {
  admin.exec_script(R"(CREATE TABLE people (email text UNIQUE, id int PRIMARY KEY);
                       INSERT INTO people VALUES ('z', 1), ('a', 2))");
  EXPECT_EQ(lock("people", "email", {"a", "z"}).locked, (KeyList{"z", "a"}));
}

TEST_P(RowLocks, TheDefaultStrengthLetsChildRowsIn) {
  admin.exec_script(
      "CREATE TABLE entries (account int REFERENCES accounts); SET lock_timeout = 200");
  in_transaction([&](Transaction& tx) {
    lock_rows(tx, "accounts", "id", {1});
    EXPECT_NO_THROW(admin.exec("INSERT INTO entries VALUES (1)"));
    lock_rows(tx, "accounts", "id", {2}, {.strength = RowLock::update});
    EXPECT_THROW(admin.exec("INSERT INTO entries VALUES (2)"), LockTimeout);
  });
}

TEST_P(RowLocks, SkipLockedTellsSkippedFromMissing) {
  const Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  const LockedRows rows = lock("accounts", "id", {1, 2, 99}, {.wait = Wait::skip_locked()});
  EXPECT_EQ(rows.locked, KeyList{1});
  EXPECT_EQ(rows.skipped, KeyList{2});
  EXPECT_EQ(rows.missing, KeyList{99});
}

TEST_P(RowLocks, NowaitAndTimeoutsHoldBehindRowAndTableLocks) {
  for (const char* held : {"SELECT FROM accounts FOR UPDATE", "LOCK accounts"}) {
    const Connection holder = holding(held);
    EXPECT_THROW(lock("accounts", "id", {1}, {.wait = Wait::nowait()}), LockNotAvailable);
    EXPECT_THROW(lock("accounts", "id", {1}, {.wait = Wait::at_most(20ms)}), LockTimeout);
  }
  const Connection holder = holding("LOCK accounts");
  EXPECT_THROW(lock("accounts", "id", {1}, {.wait = Wait::skip_locked()}), LockNotAvailable);
}

TEST_P(RowLocks, ATimeoutCoversTheWholeCallNotEachRow) {
  std::vector<Connection> holders;
  for (int account = 1; account <= 4; ++account) {
    holders.push_back(
        holding("SELECT FROM accounts WHERE id = " + std::to_string(account) + " FOR UPDATE"));
  }
  auto locker = in_background(
      [&] { return lock("accounts", "id", {1, 2, 3, 4}, {.wait = Wait::at_most(300ms)}); });
  wait_until("it waits or is done",
             [&] { return is_ready(locker) || count("pg_locks WHERE NOT granted") > 0; });
  for (Connection& holder : holders) {
    locker.wait_for(200ms);  // no single wait reaches the limit
    holder.exec("COMMIT");
  }
  EXPECT_THROW(locker.get(), LockTimeout);
}

TEST_P(RowLocks, TheTransactionsOwnTimeoutsComeBack) {
  const Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  in_transaction([](Transaction& tx) {
    tx.exec("SET LOCAL lock_timeout = '7s'");
    tx.exec("SET LOCAL statement_timeout = '9s'");
    lock_rows(tx, "accounts", "id", {1}, {.wait = Wait::at_most(5s)});
    lock_rows(tx, "accounts", "id", {3}, {.wait = Wait::nowait()});
    const auto refused = [](Transaction& inner) {
      lock_rows(inner, "accounts", "id", {2}, {.wait = Wait::at_most(10ms)});
    };
    EXPECT_THROW(tx.savepoint(refused), LockTimeout);
    EXPECT_EQ(tx.exec("SHOW lock_timeout").value<std::string>(), "7s");
    EXPECT_EQ(tx.exec("SHOW statement_timeout").value<std::string>(), "9s");
  });
}

TEST_P(RowLocks, ARowReplacedDuringTheWaitIsReportedMissing) {
  Connection holder = holding("DELETE FROM accounts WHERE id = 1");
  auto locker = in_background([&] { return lock("accounts", "id", {1}); });
  wait_for_waiters();
  holder.exec_script("INSERT INTO accounts VALUES (1, 0); COMMIT");
  EXPECT_EQ(locker.get().missing, KeyList{1});
}

TEST_P(RowLocks, OddNamesStayNames) {
  admin.exec_script(R"(CREATE SCHEMA "Банк"; CREATE DOMAIN code AS char(3);
                       CREATE TABLE "Банк"."My ""a.b"" {}; --" ("Ключ {0}" code PRIMARY KEY);
                       INSERT INTO "Банк"."My ""a.b"" {}; --" VALUES ('ab'))");
  EXPECT_TRUE(lock(R"(Банк."My ""a.b"" {}; --")", "Ключ {0}", {"ab"}).all_locked());
}

TEST_P(RowLocks, BadInputIsNamed) {
  admin.exec("CREATE UNIQUE INDEX ON accounts (balance) WHERE id < 0");
  EXPECT_TRUE(contains(refusal("Accounts", "id", {1}), "no table \"Accounts\""));
  EXPECT_TRUE(contains(refusal("a.b.c", "id", {1}), "not a table name"));
  EXPECT_TRUE(contains(refusal("accounts", "number", {1}), "no column \"number\""));
  EXPECT_TRUE(contains(refusal("accounts", "balance", {1}), "(balance) is not a unique key"));
  EXPECT_TRUE(contains(refusal("accounts", "id", {Key{1, 2}}), "2 part(s)"));
  EXPECT_TRUE(contains(refusal("accounts", "id", std::vector<int>(max_row_keys + 1)), "1000000"));
}

TEST_P(RowLocks, TheObserverHearsWhatWasAskedAndGained) {
  Connection holder = holding("SELECT FROM accounts FOR UPDATE");
  auto locker = in_background([&] {
    in_transaction([](Transaction& tx) { lock_rows(tx, "accounts", "id", {2, 99, 1}); });
  });
  wait_for_waiters();
  const auto seen_waiting = Clock::now();
  EXPECT_EQ(recorder->take().back(), "t asks FOR NO KEY UPDATE accounts 2 99 1");
  const auto waited_at_least = Clock::now() - seen_waiting;
  holder.exec("COMMIT");
  locker.get();
  EXPECT_EQ(recorder->take(), Lines{"t gains FOR NO KEY UPDATE accounts 1 2"});
  EXPECT_GT(recorder->last_wait(), waited_at_least);
}

}  // namespace
}  // namespace unknot::test
