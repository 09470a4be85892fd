#include "check/fixture.hpp"
#include "report/check_report.hpp"

namespace unknot::test {
namespace {

class Advising : public WithFootprints {
 protected:
  /// Two transactions that run `statement` for two values, in opposite orders.
  static tool::CheckResult crosswise(const std::string& schema, const std::string& statement,
                                     const std::string& one, const std::string& other) {
    const std::string first = fmt::format(fmt::runtime(statement), one);
    const std::string second = fmt::format(fmt::runtime(statement), other);
    return check_with_fixes(spec_of(schema, {{first, second}, {second, first}})).result;
  }
};

TEST_F(Advising, QuotesNamesAndKeepsThemOnOneLine) {
  const std::string table = R"("v1.dials of the left hand side of the rather long front panel")";
  const tool::CheckResult result = crosswise(
      fmt::format(R"(CREATE TABLE {0} ("the id" int PRIMARY KEY); INSERT INTO {0} VALUES (1), (2))",
                  table),
      "SELECT FROM " + table + R"( WHERE "the id" = {} FOR UPDATE)", "1", "2");
  EXPECT_TRUE(has_checked_fix(result));
  const std::string report = tool::check_as_text(result, false);
  EXPECT_TRUE(contains(report.substr(report.find("How to fix it")), table));
}

TEST_F(Advising, OrdersByAnExpressionKey) {
  const std::string schema = R"(
    CREATE TABLE member (email text NOT NULL, visits int); CREATE UNIQUE INDEX ON member (lower(email));
    INSERT INTO member VALUES ('Ann', 0), ('Bob', 0))";
  const tool::CheckResult result =
      crosswise(schema, "UPDATE member SET visits = 1 WHERE lower(email) = '{}'", "ann", "bob");
  EXPECT_TRUE(has_checked_fix(result));
  EXPECT_TRUE(contains(advice_in(result), "ORDER BY lower(email)"));
}

TEST_F(Advising, CallsASequenceASequence) {
  const tool::CheckResult result = crosswise("CREATE SEQUENCE one; CREATE SEQUENCE two",
                                             "ALTER SEQUENCE {} RESTART", "one", "two");
  const std::string report = tool::check_as_text(result, false);
  EXPECT_TRUE(contains(report, "sequence one"));
  EXPECT_FALSE(contains(report, "table one"));
  EXPECT_FALSE(contains(report, "LOCK TABLE"));
}

TEST_F(Advising, OffersNoEditThatChangesWhatATransactionDoes) {
  // Moving either statement would have it read another value.
  const tool::CheckResult result = crosswise(
      "CREATE TABLE cell (id int PRIMARY KEY, n int); INSERT INTO cell VALUES (1, 1), (2, 2)",
      "UPDATE cell SET n = (SELECT sum(n) FROM cell) WHERE id = {}", "1", "2");
  EXPECT_TRUE(has_checked_fix(result));
  for (const tool::Advice& advice : result.deadlock->tried_advice) {
    EXPECT_EQ(std::ranges::count(advice.edits, tool::Edit::Kind::move_before, &tool::Edit::kind),
              0);
  }
}

TEST_F(Advising, SaysWhenAFixLeavesAnotherDeadlock) {
  const auto lock = [](int key) { return fmt::format("SELECT pg_advisory_xact_lock({})", key); };
  const tool::Spec spec = spec_of(
      "SELECT", {{lock(1), lock(2)}, {lock(2), lock(1)}, {lock(3), lock(4)}, {lock(4), lock(3)}});
  const tool::CheckResult result = check_with_fixes(spec).result;
  EXPECT_FALSE(has_checked_fix(result));
  EXPECT_EQ(result.deadlock->tried_advice.at(0).trial, tool::Advice::Trial::fixes_its_own);
  EXPECT_TRUE(contains(result.coverage, "check again"));
}

}  // namespace
}  // namespace unknot::test
