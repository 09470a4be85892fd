#include "report/record_report.hpp"

#include <fmt/core.h>

#include "sql/folding.hpp"
#include "support/database.hpp"

namespace unknot::test {
namespace {

std::string repeated(std::string_view pattern, int times, std::string_view between = ", ") {
  std::string text;
  for (int number = 0; number < times; ++number) {
    text +=
        fmt::format("{}{}", number > 0 ? between : "", fmt::format(fmt::runtime(pattern), number));
  }
  return text;
}

const std::string wide_select =
    "SELECT " + repeated(R"("Order"."column{0}" AS "Order_column{0}")", 200) +
    R"( FROM "order" "Order" )" + repeated("LEFT JOIN t{0} ON t{0}.order_id = id", 30, " ") +
    R"( WHERE "Order"."id" IN ()" + repeated("{}", 500) + ") FOR UPDATE";

TEST(Folding, KeepsFromWhereAndTheLock) {
  EXPECT_EQ(tool::folded_sql(wide_select, 130),
            R"(SELECT [200 columns] FROM "order" "Order" [30 joins] )"
            R"(WHERE "Order"."id" IN (0, 1, 2, 3, 4, 5, 6, 7, 8, [491 more]) FOR UPDATE)");
  EXPECT_TRUE(contains(tool::folded_sql("SELECT DISTINCT a FROM (" + wide_select + ") b", 200),
                       R"(FROM "order" "Order" [30 joins] WHERE)"));
  EXPECT_EQ(tool::folded_sql("update t set " + repeated("c{} = 'x'", 90) + " where id = 7", 80),
            "update t set c0 = 'x', c1 = 'x', c2 = 'x', c3 = 'x', [86 more] where id = 7");
  EXPECT_EQ(tool::folded_sql("SELECT left(a, 1) -- why\n  FROM t", 90), "SELECT left(a, 1) FROM t");
}

TEST(Folding, BoundsAnyText) {
  for (const std::string& sql :
       {std::string(50'000, '('), std::string(50'000, ')'), std::string{"()[] ,"},
        "'" + repeated("é", 9'000, ""), repeated("where x", 9'000, " ")}) {
    EXPECT_LE(tool::folded_sql(sql, 100).size(), 203);
  }
}

/// Long in every way that a real one can be.
tool::RecordFinding sprawling_finding(std::size_t parties) {
  tool::RecordFinding finding{.id = "0123456789ab", .basis = repeated("It assumes much.", 90)};
  tool::DeadlockCase& found = finding.deadlock;
  for (std::size_t party = 0; party < parties; ++party) {
    found.sessions.push_back({fmt::format("t{}", party + 1)});
    finding.sources.emplace_back();
    std::vector<tool::LockUse> uses;
    for (std::size_t step = 0; step < 2; ++step) {
      tool::CallSite site{.test = repeated("a test\n", 40)};
      for (std::size_t frame = 1; frame <= 12; ++frame) {
        site.stack.push_back(
            std::make_shared<tool::CodeLine>(tool::CodeLine{repeated("folder", 12, "/") + "/pay.js",
                                                            frame + (20 * found.timeline.size()),
                                                            "pay",
                                                            {repeated("code();", 40)},
                                                            frame + (20 * found.timeline.size())}));
      }
      uses.push_back({{tool::LockTarget::Kind::row, fmt::format("table{}", party + step),
                       repeated("k = {}", 50)},
                      RowLock::update,
                      {tool::LockCause::Kind::trigger, "count_it"},
                      found.timeline.size()});
      found.timeline.push_back({party, "a1", wide_select, site});
    }
    found.cycle.push_back({party, uses[0], uses[1]});
  }
  finding.callers.resize(40, {.id = "ba9876543210", .tables = {repeated("table", 60, "_")}});
  return finding;
}

TEST(RecordText, AFindingFitsOnOneScreenUnlessAllIsAskedFor) {
  for (const std::size_t parties : {2U, 3U, 4U}) {
    const tool::RecordFinding finding = sprawling_finding(parties);
    const std::string text = tool::finding_as_text(finding, {});
    EXPECT_LE(std::ranges::count(text, '\n'), 58) << text;
    for (const char* part : {"folder/pay.js:21", R"(FROM "order")", "WHERE", "How to fix it"}) {
      EXPECT_TRUE(contains(text, part));
    }
    const std::string full = tool::finding_as_text(finding, {.is_full = true});
    EXPECT_TRUE(contains(full, "Order_column199"));
    EXPECT_TRUE(contains(full, "pay.js:32, in pay"));
  }
}

TEST(RecordText, OpensWithALineForEachCause) {
  const tool::RecordResult result{.findings = {sprawling_finding(2), sprawling_finding(2)}};
  const std::string line = "possible 0123456789ab: table1 and table2, in pay.js:1,21,41,61\n";
  EXPECT_TRUE(tool::record_as_text(result, {}).starts_with(line + line + "\n== " + line));
}

}  // namespace
}  // namespace unknot::test
