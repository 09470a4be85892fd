#include "support/database.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

using Migrations = Database;

TEST_F(Migrations, RunTwiceAndTouchOnlyTheirOwnSchema) {
  const Migration first = migrate(pool);
  const Migration second = migrate(pool);
  EXPECT_EQ(first.from_version, 0);
  EXPECT_EQ(second.from_version, first.to_version);
  EXPECT_EQ(second.to_version, first.to_version);
  EXPECT_EQ(count("pg_class WHERE relnamespace = 'public'::regnamespace"), 0);
}

TEST_F(Migrations, OnlyOneOfManyAtOnceDoesTheWork) {
  admin.exec("ALTER DATABASE " + database.name() +
             " SET default_transaction_isolation = serializable");
  Connection gate = holding("SELECT pg_advisory_xact_lock(1970170734, 28532)");
  std::vector<std::future<Migration>> runs;
  runs.reserve(8);
  for (int machine = 0; machine < 8; ++machine) {
    runs.push_back(in_background([&] { return migrate(pool); }));
  }
  wait_for_waiters(8);
  gate.exec("COMMIT");
  int creators = 0;
  for (auto& run : runs) {
    creators += run.get().from_version == 0 ? 1 : 0;
  }
  EXPECT_EQ(creators, 1);
}

TEST_F(Migrations, KeepAllThatVersionOneStored) {
  admin.exec_script(tool::read_file(UNKNOT_TEST_DATA "/schema_v1.sql"));
  EXPECT_EQ(migrate(pool).from_version, 1);
  transact(pool, [](Transaction& tx) {
    EXPECT_EQ(transfer(tx, {}, {1, 2, Decimal{"19.99"}, "inv-7"}).outcome,
              TransferOutcome::already_applied);
    EXPECT_EQ(next_number(tx, "invoice"), 1);
  });
  EXPECT_EQ(transact_once(pool, {"signup-81", "opening balance 0"}, [](Transaction&) { return 0; }),
            81);
}

class UpgradeInUse : public Database {
 protected:
  UpgradeInUse() {
    admin.exec_script(tool::read_file(UNKNOT_TEST_DATA "/schema_v1.sql"));
    admin.exec(journal_sql(1, 5000));
  }

  /// As the first release writes it.
  static std::string journal_sql(int first, int last) {
    return "INSERT INTO unknot.transfers (id, writer, account_table, key_column, balance_column, "
           "from_account, to_account, amount) SELECT n, n, 'public.accounts', 'id', 'balance', "
           "'1', '2', 1 FROM generate_series(" +
           std::to_string(first) + ", " + std::to_string(last) + ") AS n";
  }

  int invalid_indexes() { return count("pg_index WHERE NOT indisvalid"); }
};

TEST_F(UpgradeInUse, RewritesNothingAndLetsWritersPassWhileItWaits) {
  const char* file_sql = "SELECT pg_relation_filenode('unknot.transfers')::bigint";
  const auto file = admin.exec(file_sql).value<std::int64_t>();
  Connection reader = holding("SELECT FROM unknot.transfers LIMIT 1");
  std::vector<std::future<Migration>> runs;
  runs.reserve(3);
  for (int machine = 0; machine < 3; ++machine) {
    runs.push_back(in_background([&] { return migrate(pool); }));
  }
  wait_until("the upgrade asks for the table", [&] {
    return count(
               "pg_locks WHERE mode = 'AccessExclusiveLock' AND NOT granted "
               "AND relation = 'unknot.transfers'::regclass") > 0;
  });
  admin.exec(journal_sql(5001, 5001));
  Connection{std::move(reader)}.exec("COMMIT");
  for (auto& run : runs) {
    EXPECT_GT(run.get().to_version, 3);
  }
  EXPECT_EQ(admin.exec(file_sql).value<std::int64_t>(), file);
  EXPECT_EQ(count("pg_indexes WHERE tablename = 'transfers'"), 5);
  EXPECT_EQ(invalid_indexes(), 0);
  // What the first release's migrate() looks at.
  EXPECT_EQ(admin.exec("SELECT max(version) FROM unknot.migrations").value<int>(), 3);
  pool = Pool{conninfo};
  EXPECT_EQ(deadlocks_after_disconnect(), 0);
}

TEST_F(UpgradeInUse, ResumesAnInterruptedIndex) {
  Connection old_snapshot = holding("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  old_snapshot.exec("SELECT 1");
  auto interrupted = in_background([&] { return migrate(pool); });
  const std::string builder =
      "pg_stat_activity WHERE datname = current_database() AND wait_event = 'virtualxid'";
  wait_until("the build waits for the snapshot", [&] { return count(builder) > 0; });
  admin.exec(journal_sql(5001, 5001));
  admin.exec("SELECT pg_terminate_backend(pid) FROM " + builder);
  EXPECT_THROW(interrupted.get(), Error);
  EXPECT_EQ(invalid_indexes(), 1);

  old_snapshot.exec("COMMIT");
  EXPECT_EQ(migrate(pool).from_version, 3);
  EXPECT_EQ(invalid_indexes(), 0);
  EXPECT_EQ(count("unknot.additions WHERE finished_at IS NULL"), 0);
}

TEST_F(Migrations, AcceptTheAdditionsOfALaterRelease) {
  migrate(pool);
  admin.exec("INSERT INTO unknot.additions (version, finished_at) VALUES (999, now())");
  EXPECT_EQ(migrate(pool).to_version, 999);
}

TEST_F(Migrations, RefuseANewerSchema) {
  migrate(pool);
  admin.exec("INSERT INTO unknot.migrations (version) VALUES (999)");
  EXPECT_TRUE(contains(thrown_by<SchemaMismatch>([&] { migrate(pool); }).what(), "version 999"));
}

TEST_F(Migrations, NeedOnlyASchemaThatTheRoleOwns) {
  admin.exec_script("CREATE ROLE schema_owner; CREATE SCHEMA unknot AUTHORIZATION schema_owner");
  pool.acquire().exec("SET ROLE schema_owner");
  EXPECT_EQ(migrate(pool).from_version, 0);
  EXPECT_EQ(count("pg_tables WHERE tablename = 'transfers' AND tableowner = 'schema_owner'"), 1);
}

}  // namespace
}  // namespace unknot::test
