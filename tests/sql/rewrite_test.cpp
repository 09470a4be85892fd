#include "sql/rewrite.hpp"

#include <gtest/gtest.h>

namespace unknot::test {
namespace {

TEST(Rewrites, LeaveStringsAndCommentsAlone) {
  EXPECT_EQ(tool::with_no_key_update("SELECT 'for update' FROM t /* FOR UPDATE */ for  update"),
            "SELECT 'for update' FROM t /* FOR UPDATE */ for  NO KEY update");
  EXPECT_EQ(tool::with_no_key_update("SELECT 'FOR UPDATE'"), std::nullopt);
}

TEST(Rewrites, SortRowsWhateverTheyHold) {
  EXPECT_EQ(
      tool::with_rows_sorted("INSERT INTO t VALUES (2, '),('), (1, f(1, 2)) RETURNING *", {1, 0}),
      "INSERT INTO t VALUES (1, f(1, 2)), (2, '),(') RETURNING *");
  EXPECT_EQ(tool::with_rows_sorted("INSERT INTO t VALUES (2), (1)", {1}), std::nullopt);
}

TEST(Rewrites, DropOnlyTheAssignmentThatCopiesTheKey) {
  const std::string upsert = "INSERT INTO t VALUES (1, 2) ON CONFLICT (k) DO UPDATE SET ";
  EXPECT_EQ(tool::without_assigning(upsert + "k = EXCLUDED.k, n = greatest(t.n, 1)", {"k"}),
            upsert + "n = greatest(t.n, 1)");
  EXPECT_EQ(tool::without_assigning(upsert + "k = t.k + 1, n = 1", {"k"}), std::nullopt);
}

TEST(Rewrites, RefuseAStatementOfAnotherForm) {
  EXPECT_EQ(tool::refreshing_concurrently("SELECT 1"), std::nullopt);
  EXPECT_EQ(tool::with_locking_subquery("UPDATE t SET n = u.n FROM u", {"id"}, "FOR UPDATE"),
            std::nullopt);
  EXPECT_EQ(tool::with_source_sorted("INSERT INTO t DEFAULT VALUES", {"id"}, {"id"}), std::nullopt);
}

}  // namespace
}  // namespace unknot::test
