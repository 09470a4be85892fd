// Above READ COMMITTED the first read fixes the snapshot, so table locks have to come before it.
#include "locks/ways_in.hpp"

namespace unknot::test {
namespace {

constexpr std::string_view three_tables = R"(
  CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL);
  CREATE TABLE c (LIKE a INCLUDING ALL); INSERT INTO a VALUES (1); INSERT INTO c VALUES (1))";

const LockSet rows_before_a_table = LockSet{}.rows("a", "id", 1).table("b", TableLock::share);

class Snapshots : public AnyWayIn {
 protected:
  Snapshots() { admin.exec_script(three_tables); }

  /// Whether the caller of lock_all() sees the row that the holder of table b commits meanwhile.
  bool sees_the_holders_row(const std::string& level, const LockSet& locks, Wait wait) {
    Connection writer = holding("DELETE FROM b; INSERT INTO b VALUES (1)");
    bool is_seen = false;
    auto reader = in_background([&] {
      in_transaction([&](Transaction& tx) {
        tx.exec("SET TRANSACTION ISOLATION LEVEL " + level);
        EXPECT_TRUE(lock_all(tx, locks, wait).all_locked());
        is_seen = !tx.exec("TABLE b").empty();
      });
    });
    wait_for_waiters();
    writer.exec("COMMIT");
    reader.get();
    admin.exec("DELETE FROM b");
    return is_seen;
  }
};

INSTANTIATE_TEST_SUITE_P(EachWayIn, Snapshots, all_ways_in);

TEST_P(Snapshots, ASetTakesItsTablesFirst) {
  const std::string level = "REPEATABLE READ";
  for (const Wait wait : {Wait::at_most(1min), Wait::forever()}) {
    const LockSet table = LockSet{}.table("b", TableLock::share);
    EXPECT_TRUE(sees_the_holders_row(level, LockSet{table}.table("a", TableLock::exclusive), wait));
    EXPECT_TRUE(sees_the_holders_row(level, LockSet{table}.rows("c", "id", 1), wait));
    EXPECT_TRUE(sees_the_holders_row(level, rows_before_a_table, wait));
    EXPECT_TRUE(sees_the_holders_row("SERIALIZABLE", LockSet{table}.advisory(1), wait));
  }
}

TEST_P(Snapshots, OneTimeoutStillCoversTheSet) {
  std::array rivals{holding("LOCK a"), holding("LOCK b"), holding("LOCK c")};
  const LockSet locks =
      LockSet{}.table("a", TableLock::exclusive).table("b", TableLock::share).rows("c", "id", 1);
  auto waiter = in_background([&] {
    in_transaction([&](Transaction& tx) {
      tx.exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      lock_all(tx, locks, Wait::at_most(300ms));
    });
  });
  wait_until("it waits or is done",
             [&] { return is_ready(waiter) || count("pg_locks WHERE NOT granted") > 0; });
  for (Connection& rival : rivals) {
    waiter.wait_for(200ms);  // no single wait reaches the limit
    rival.exec("COMMIT");
  }
  EXPECT_TRUE(contains(thrown_by<LockTimeout>([&] { waiter.get(); }).what(), "300 ms"));
}

TEST_P(Snapshots, ABusyRowBeforeATableEndsInTheServersOwnSerializationFailure) {
  Connection rival = holding("SELECT FROM a FOR UPDATE");
  auto reader = in_background([&] {
    in_transaction([](Transaction& tx) {
      tx.exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      lock_all(tx, rows_before_a_table);
    });
  });
  wait_for_waiters();
  rival.exec("COMMIT");
  if (GetParam() == WayIn::transact) {
    reader.get();
  } else if (GetParam() == WayIn::libpq) {
    EXPECT_THROW(reader.get(), SerializationFailure);
  } else {
    EXPECT_THROW(reader.get(), pqxx::serialization_failure);
  }
}

using TablesFirst = Database;

TEST_F(TablesFirst, DoNotDeadlockWithATransactionThatKeepsTheOrder) {
  admin.exec_script(three_tables);
  Pool repeatable{conninfo + R"( options='-cdefault_transaction_isolation=repeatable\\ read')",
                  {.validation = Validation::throw_error}};
  Connection rival = holding("SELECT FROM a FOR UPDATE");
  auto reader = in_background([&] {
    return transact(repeatable, {.max_attempts = 2}, [&](Transaction& tx) {
      lock_all(tx, rows_before_a_table);
      return tx.exec("TABLE b").size();
    });
  });
  wait_until("it waits for the row", [&] {
    return count("pg_locks WHERE NOT granted AND locktype = 'transactionid'") > 0;
  });
  rival.exec_script("LOCK b NOWAIT; INSERT INTO b VALUES (1); COMMIT");
  EXPECT_EQ(reader.get(), 1);
}

TEST_F(TablesFirst, ARefusalStillFailsTheTransaction) {
  admin.exec_script(three_tables);
  const Connection rival = holding("LOCK b");
  const auto swallow = [](Transaction& tx) {
    EXPECT_THROW(lock_all(tx, rows_before_a_table, Wait::at_most(20ms)), LockTimeout);
  };
  EXPECT_THROW(transact(pool, {.isolation = Isolation::repeatable_read}, swallow), LockTimeout);
}

}  // namespace
}  // namespace unknot::test
