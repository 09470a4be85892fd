// A prepared statement must do just what the same text would do afresh.
#include "support/database.hpp"

namespace unknot::test {
namespace {

class CachedStatements : public Database {
 protected:
  /// What the column holds after three inserts, a change of its type, and an insert of `value`.
  std::string stored_after(const std::string& from, const std::string& to, const std::string& first,
                           const std::string& value) {
    const std::string table = from + "_to_" + to;
    const auto insert = [&](const std::string& text) {
      transact(pool,
               [&](Transaction& tx) { tx.exec("INSERT INTO " + table + " VALUES ($1)", text); });
    };
    admin.exec("CREATE TABLE " + table + " (v " + from + ")");
    for (int use = 0; use < 3; ++use) {
      insert(first);
    }
    admin.exec_script("TRUNCATE " + table + "; ALTER TABLE " + table + " ALTER v TYPE " + to);
    insert(value);
    return admin.exec("SELECT v FROM " + table).value<std::string>();
  }
};

TEST_F(CachedStatements, FollowAColumnToItsNewType) {
  const std::string moment = "2026-03-01 14:30";
  const std::string upper_case = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11";
  EXPECT_EQ(stored_after("date", "timestamp", moment, moment), "2026-03-01 14:30:00");
  EXPECT_EQ(stored_after("real", "numeric", "1", "1234567.89"), "1234567.89");
  EXPECT_EQ(stored_after("uuid", "text", upper_case, upper_case), upper_case);
  EXPECT_EQ(stored_after("int", "text", "1", "007"), "007");
  EXPECT_EQ(stored_after("int", "bigint", "1", "3000000000"), "3000000000");
}

TEST_F(CachedStatements, FindTheRowsThatAFreshOneWould) {
  admin.exec("CREATE TABLE shifts AS SELECT date '2026-03-01' AS starts");
  const auto matches = [&] {
    return transact(pool, [](Transaction& tx) {
      return tx.exec("SELECT FROM shifts WHERE starts = $1", "2026-03-01 14:30").size();
    });
  };
  for (int use = 0; use < 3; ++use) {
    EXPECT_EQ(matches(), 1);
  }
  admin.exec("ALTER TABLE shifts ALTER starts TYPE timestamp");
  EXPECT_EQ(matches(), 0);
}

TEST_F(CachedStatements, StillServeStringsWithoutARerun) {
  admin.exec("CREATE TABLE notes (note text)");
  Batch batch;
  for (int use = 0; use < 4; ++use) {
    batch.add("INSERT INTO notes VALUES ($1 || ' is known')", "this");
  }
  transact(pool, [&](Transaction& tx) {
    tx.exec(batch);
    EXPECT_EQ(tx.attempt(), 1);
    EXPECT_EQ(tx.exec("SELECT generic_plans + custom_plans FROM pg_prepared_statements "
                      "WHERE statement LIKE 'INSERT%'")
                  .value<int>(),
              3);
  });
}

TEST_F(CachedStatements, DoNotFreezeATimeThatIsWrittenInTheSql) {
  admin.exec("CREATE TABLE moments (present timestamptz, noon timestamptz)");
  for (const std::string zone : {"UTC", "Europe/Kyiv", "Asia/Tokyo", "America/Lima"}) {
    transact(pool, [&](Transaction& tx) {
      tx.exec("SELECT set_config('timezone', $1, true)", zone);
      tx.exec("INSERT INTO moments (present) VALUES ('Now')");
      tx.exec("INSERT INTO moments (noon) VALUES ('2026-03-01 12:00')");
    });
  }
  EXPECT_EQ(admin.exec("SELECT count(DISTINCT present) FROM moments").value<int>(), 4);
  EXPECT_EQ(admin.exec("SELECT count(DISTINCT noon) FROM moments").value<int>(), 4);
}

}  // namespace
}  // namespace unknot::test
