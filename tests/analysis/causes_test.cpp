#include "analysis/baseline.hpp"
#include "analysis/by_hand.hpp"

namespace unknot::test {
namespace {

using Causes = ByHand;

TEST_F(Causes, SortedKeysMakeNoneAndUnsortedOnesMakeOne) {
  transaction({update("accounts", 1), update("accounts", 2)});
  transaction({update("accounts", 2), update("accounts", 3)});
  EXPECT_TRUE(causes().empty());
  transaction({update("accounts", 9), update("accounts", 8)});
  EXPECT_EQ(causes().size(), 1);
}

TEST_F(Causes, ASharedFirstRowIsAGuard) {
  for (int run = 0; run < 5; ++run) {
    transaction({update("notes", 1), update("accounts", 1), update("orders", 1)});
    transaction({update("notes", 1), update("orders", 1), update("accounts", 1)});
  }
  EXPECT_TRUE(causes().empty());
  transaction({update("notes", 2), update("orders", 1), update("accounts", 1)});
  EXPECT_EQ(causes().size(), 1);
}

TEST_F(Causes, AnIdOutlastsOtherRowsColumnsAndOrdersOfTests) {
  transaction({update("accounts", 1), update("orders", 1)});
  transaction({update("orders", 1), update("accounts", 1)});
  const std::vector<std::string> first = causes();
  recording.transactions.clear();
  transaction({update("orders", 5, "paid"), sql("SELECT 1"), update("accounts", 7)});
  transaction({update("accounts", 3, "name"), update("orders", 4)});
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(causes(), first);
}

TEST(Baseline, AcceptsOnlyTheCallersThatItNames) {
  const auto accepts = [](const std::set<std::string>& ids) {
    tool::RecordResult result{
        .findings = {
            {.id = "cause", .callers = {{.id = "old", .released_ids = {"was"}}, {.id = "new"}}}}};
    tool::apply_baseline(ids, result);
    return result.findings[0].is_accepted;
  };
  EXPECT_TRUE(accepts({"cause/old", "cause/new"}));
  EXPECT_TRUE(accepts({"was", "cause/new"}));
  EXPECT_FALSE(accepts({"cause/old", "other/new"}));
  EXPECT_FALSE(accepts({"was"}));
}

}  // namespace
}  // namespace unknot::test
