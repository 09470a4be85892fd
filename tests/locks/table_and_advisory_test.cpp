#include <numeric>

#include "locks/ways_in.hpp"

namespace unknot::test {
namespace {

class OtherLocks : public AnyWayIn {
 protected:
  OtherLocks() {
    admin.exec_script(R"(CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL);
                         CREATE TABLE c (); INSERT INTO a VALUES (1), (2); INSERT INTO b TABLE a)");
  }

  /// The granted table and advisory locks of other sessions.
  Lines granted() {
    return admin
        .exec(R"(SELECT coalesce(relation::regclass::text, objid::text) || ' ' || mode FROM pg_locks
                 WHERE granted AND pid <> pg_backend_pid() AND (locktype = 'advisory'
                   OR relation IN (SELECT oid FROM pg_class WHERE relkind = 'r' AND oid > 16383))
                 ORDER BY 1)")
        .column<std::string>();
  }

  /// What `work` holds, and the rival too, while it waits for a rival that ran `sql`.
  Lines granted_behind(const std::string& sql, const Work& work) {
    Connection rival = holding(sql);
    auto waiter = in_background([&] { in_transaction(work); });
    wait_for_waiters();
    Lines locks = granted();
    rival.exec("COMMIT");
    waiter.get();
    return locks;
  }
};

INSTANTIATE_TEST_SUITE_P(EachWayIn, OtherLocks, all_ways_in);

TEST_P(OtherLocks, TablesAreTakenByName) {
  const auto work = [](Transaction& tx) {
    lock_tables(tx, {"c", "b", "public.a"}, TableLock::share);
  };
  EXPECT_EQ(granted_behind("LOCK b", work), (Lines{"a ShareLock", "b AccessExclusiveLock"}));
}

TEST_P(OtherLocks, AdvisoryKeysAreTakenInKeyOrder) {
  const auto work = [](Transaction& tx) { lock_advisory(tx, {30, 9, 10, 9}); };
  EXPECT_EQ(granted_behind("SELECT pg_advisory_xact_lock_shared(10)", work),
            (Lines{"10 ShareLock", "9 ExclusiveLock"}));
  EXPECT_EQ(granted(), Lines{});
}

TEST_P(OtherLocks, TimeoutsAreLockTimeouts) {
  const Connection rival = holding("LOCK a; SELECT pg_advisory_xact_lock(1)");
  const Wait brief = Wait::at_most(20ms);
  EXPECT_THROW(
      in_transaction([&](Transaction& tx) { lock_tables(tx, "a", TableLock::share, brief); }),
      LockTimeout);
  EXPECT_THROW(in_transaction([&](Transaction& tx) { lock_advisory(tx, 1, {.wait = brief}); }),
               LockTimeout);
}

TEST_P(OtherLocks, ATableLockComesBeforeTheSnapshot) {
  Connection writer = holding("INSERT INTO a VALUES (3)");
  auto reader = in_background([&] {
    in_transaction([](Transaction& tx) {
      tx.exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      lock_tables(tx, {"a", "b"}, TableLock::share, Wait::at_most(1min));
      EXPECT_EQ(tx.exec("SELECT count(*) FROM a").value<int>(), 3);
    });
  });
  wait_for_waiters();
  writer.exec("COMMIT");
  reader.get();
}

TEST_P(OtherLocks, NamesAndPairsAreTheKeysThatSqlUses) {
  const std::string documented =
      R"(SELECT ('x' || string_agg(encode(substr(sha256(convert_to($1, 'UTF8')), n, 1), 'hex'), ''
                                   ORDER BY n DESC))::bit(64)::bigint FROM generate_series(1, 8) n)";
  for (const char* name : {"nightly-report", "Звіт \"за\" ніч", "a"}) {
    EXPECT_EQ(AdvisoryKey{name}.number(), admin.exec(documented, name).value<std::int64_t>());
  }
  // SHA-256 of "a" begins ca 97 81 12 ca 1b bd ca.
  EXPECT_EQ(AdvisoryKey{"a"}.number(), static_cast<std::int64_t>(0xcabd1bca128197caU));

  in_transaction([&](Transaction& tx) {
    lock_advisory(tx, {AdvisoryKey::pair(-1, -2), AdvisoryKey::pair(0, 7), -5});
    EXPECT_EQ(admin
                  .exec("SELECT ARRAY[pg_try_advisory_xact_lock(-1, -2), "
                        "pg_try_advisory_xact_lock(-5), pg_try_advisory_xact_lock(7)]")
                  .value<std::string>(),
              "{f,f,t}");
  });
}

TEST_P(OtherLocks, ATryLockTakesAllOrNone) {
  const Connection rival = holding("SELECT pg_advisory_xact_lock_shared(2)");
  in_transaction([&](Transaction& tx) {
    EXPECT_FALSE(try_lock_advisory(tx, 2));
    EXPECT_FALSE(try_lock_advisory(tx, {1, 2, 3}));
    EXPECT_EQ(granted(), Lines{"2 ShareLock"});
    EXPECT_TRUE(try_lock_advisory(tx, {1, 2}, AdvisoryLock::shared));
    EXPECT_EQ(granted().size(), 3);
  });
}

TEST_P(OtherLocks, AnAdvisoryLockIsRefusedWhereTheSnapshotWouldBeStale) {
  const auto work = [](Transaction& tx) {
    tx.exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    lock_advisory(tx, 1);
  };
  EXPECT_TRUE(
      contains(thrown_by<UsageError>([&] { in_transaction(work); }).what(), "REPEATABLE READ"));
}

TEST_P(OtherLocks, ASetMergesWhatIsAskedForTwice) {
  in_transaction([&](Transaction& tx) {
    const LockedSet locked = lock_all(tx, LockSet{}
                                              .rows("a", "id", {2, 9}, RowLock::share)
                                              .table("c", TableLock::share)
                                              .advisory(4, AdvisoryLock::shared)
                                              .rows("a", "id", {1, 2}, RowLock::update)
                                              .advisory(4)
                                              .table("c", TableLock::row_exclusive));
    EXPECT_EQ(granted(), (Lines{"4 ExclusiveLock", "a RowShareLock", "c ShareRowExclusiveLock"}));
    EXPECT_EQ(locked.rows.at(0).locked, std::vector<Key>{2});
    EXPECT_EQ(locked.rows.at(0).missing, std::vector<Key>{9});
    EXPECT_EQ(locked.rows.at(1).locked, (std::vector<Key>{1, 2}));
    EXPECT_FALSE(locked.all_locked());
    EXPECT_EQ(count("(SELECT FROM a FOR KEY SHARE SKIP LOCKED) AS free"), 0);
  });
}

TEST_P(OtherLocks, OneTimeoutCoversAWholeSet) {
  std::vector<Connection> rivals;
  for (const char* sql : {"SELECT pg_advisory_xact_lock(1)", "LOCK a", "LOCK b", "LOCK c"}) {
    rivals.push_back(holding(sql));
  }
  const LockSet locks =
      LockSet{}.advisory(1).rows("a", "id", 1).rows("b", "id", 1).table("c", TableLock::share);
  auto waiter = in_background(
      [&] { in_transaction([&](Transaction& tx) { lock_all(tx, locks, Wait::at_most(300ms)); }); });
  wait_until("it waits or is done",
             [&] { return is_ready(waiter) || count("pg_locks WHERE NOT granted") > 0; });
  for (Connection& rival : rivals) {
    waiter.wait_for(200ms);  // no single wait reaches the limit
    rival.exec("COMMIT");
  }
  EXPECT_THROW(waiter.get(), LockTimeout);
}

TEST_P(OtherLocks, OddNamesWorkAndBadInputIsNamed) {
  admin.exec(R"(CREATE TABLE "Мої ""Table"" ;" ())");
  in_transaction([](Transaction& tx) { lock_tables(tx, R"(Мої "Table" ;)", TableLock::share); });

  const auto refusal = [&](const Work& work) {
    return std::string{thrown_by<UsageError>([&] { in_transaction(work); }).what()};
  };
  std::vector<int> keys(max_advisory_keys + 1);
  std::iota(keys.begin(), keys.end(), 0);
  EXPECT_TRUE(contains(refusal([&](Transaction& tx) { lock_advisory(tx, keys); }), "is 257"));
  EXPECT_TRUE(contains(refusal([](Transaction& tx) { lock_advisory(tx, ""); }), "empty"));
  EXPECT_TRUE(contains(refusal([](Transaction& tx) { lock_tables(tx, "Nope", TableLock::share); }),
                       "Nope"));
  EXPECT_TRUE(contains(
      refusal([](Transaction& tx) { lock_advisory(tx, 1, {.wait = Wait::skip_locked()}); }),
      "only row"));
}

}  // namespace
}  // namespace unknot::test
