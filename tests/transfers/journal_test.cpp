#include <csignal>

#include "transfers/fixture.hpp"

namespace unknot::test {
namespace {

class Journal : public Transfers {
 protected:
  void pay(const Transfer& request, const Accounts& accounts = {}) {
    ASSERT_TRUE(
        transact(pool, [&](Transaction& tx) { return transfer(tx, accounts, request); }).ok());
  }

  std::vector<HistoryLine> history(const Key& account, const HistoryPage& page = {}) {
    return transact(pool, [&](Transaction& tx) { return account_history(tx, {}, account, page); });
  }

  template <class Line>
  static std::string ids(const std::vector<Line>& lines) {
    std::string text;
    for (const Line& line : lines) {
      text += line.id;
    }
    return text;
  }

  static std::string open_transfer(const std::string& id) {
    return "SELECT unknot.transfer('accounts', '" + id + "', '5', '6', 1)";
  }
};

TEST_F(Journal, PagesThroughAnAccountInEitherDirection) {
  admin.exec_script(R"(CREATE TABLE other (LIKE accounts INCLUDING ALL);
                       INSERT INTO other TABLE accounts;
                       ALTER TABLE accounts ADD name text UNIQUE; UPDATE accounts SET name = id + 1)");
  pay({1, 2, 10, "a"});
  pay({2, 3, 1, "x"});
  pay({1, 2, 1, "y"}, {.table = "other"});
  pay({3, 1, 4, "b"});
  pay({"2", "5", 7, "c"}, {.key_column = "name"});

  const auto newest = history("01", {.max_rows = 2});
  ASSERT_EQ(ids(newest), "cb");
  EXPECT_EQ(newest[0].change, -7);
  EXPECT_EQ(newest[0].balance, 87);
  EXPECT_EQ(newest[1].other_account, "3");
  EXPECT_EQ(ids(history(1, {.past_position = newest[1].position})), "a");
  EXPECT_EQ(ids(history(1, {.max_rows = 2, .oldest_first = true})), "ab");
  EXPECT_EQ(ids(history(1, {.past_position = newest[1].position, .oldest_first = true})), "c");

  EXPECT_TRUE(history(6).empty());
  EXPECT_THROW(history(99), UsageError);
  admin.exec("DELETE FROM accounts WHERE id = 3");
  EXPECT_EQ(ids(history(3)), "bx");
}

TEST_F(Journal, ReadsOnlyThePageHoweverManyLegsSurroundIt) {
  pay({1, 2, 1, "old"});
  admin.exec_script(R"(
    INSERT INTO unknot.transfers (id, writer, account_table, key_column, balance_column,
                                  from_account, to_account, amount)
    SELECT n, 0, 'public.accounts', 'id', 'balance', '3', '4', 1 FROM generate_series(1, 5000) n;
    ANALYZE unknot.transfers)");
  for (const int account : {1, 3, 4}) {
    transact(pool, [&](Transaction& tx) {
      const auto rows_read = [&] {
        return tx
            .exec(
                "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
                "WHERE relname = 'transfers'")
            .value<int>();
      };
      const int before = rows_read();
      const auto lines = account_history(tx, {}, account, {.max_rows = 10, .past_position = 2500});
      EXPECT_EQ(lines.size(), account == 1 ? 1U : 10U);
      EXPECT_EQ(lines.at(0).balance.has_value(), account == 1);
      EXPECT_LT(rows_read() - before, 50);
    });
  }
}

TEST_F(Journal, FollowingStopsShortOfATransferThatMayYetCommit) {
  const FollowOptions impatient{.max_wait = 0s};
  pay({1, 2, 1, "a"});
  Connection late = holding(open_transfer("b"));
  pay({1, 2, 1, "c"});
  EXPECT_EQ(ids(follow_journal(pool, 0)), "a");
  EXPECT_EQ(ids(follow_journal(pool, 1, impatient)), "");

  auto patient = in_background([&] { return follow_journal(pool, 1, {.max_wait = 30s}); });
  wait_until("the follower waits", [&] {
    return count("pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()") >
           0;
  });
  late.exec("COMMIT");
  EXPECT_EQ(ids(patient.get()), "bc");

  holding(open_transfer("d")).exec("ROLLBACK");
  const Connection unrelated = holding("UPDATE accounts SET balance = 0 WHERE id = 4");
  pay({1, 2, 1, "e"});
  EXPECT_EQ(ids(follow_journal(pool, 3, impatient)), "e");
  EXPECT_EQ(ids(follow_journal(pool, 0, {.max_rows = 2})), "ab");
  EXPECT_EQ(ids(follow_journal(pool, 5)), "");
}

// A waiter holds a lock on the id that it waited for, until it next runs.
TEST_F(Journal, FollowingWaitsForAWriterThatWasJustWoken) {
  const std::string lock_a_row = "SELECT FROM accounts WHERE id = 3 FOR NO KEY UPDATE";
  Connection early = holding(lock_a_row);
  Connection late = holding(open_transfer("a"));
  const int late_backend = late.exec("SELECT pg_backend_pid()").value<int>();
  auto woken = in_background([&] { late.exec(lock_a_row); });
  wait_for_waiters();
  pay({1, 2, 1, "b"});
  ASSERT_EQ(kill(late_backend, SIGSTOP), 0);
  early.exec("COMMIT");

  auto page = in_background([&] { return follow_journal(pool, 0, {.max_wait = 1s}); });
  wait_until("the follower waits, or has given up", [&] {
    return page.wait_for(0s) == std::future_status::ready ||
           count("pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()") >
               0;
  });
  kill(late_backend, SIGCONT);
  woken.get();
  EXPECT_EQ(ids(page.get()), "");
}

TEST_F(Journal, FollowingRefusesASnapshotThatCouldSkip) {
  Connection stale = holding("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  EXPECT_EQ(thrown_by<Error>([&] { stale.exec("SELECT unknot.follow_journal()"); }).sqlstate(),
            "0A000");
}

}  // namespace
}  // namespace unknot::test
