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
