// What real schemas and suites do that a tidy example does not.
#include <fmt/core.h>

#include "record/fixture.hpp"

namespace unknot::test {
namespace {

std::string touch_row(const std::string& table, const std::string& id) {
  return fmt::format("UPDATE {} SET n = n + 1 WHERE id = {};\n", table, id);
}

class Habits : public Record {
 protected:
  Habits() {
    admin.exec_script(R"(
      CREATE TABLE orders (id int PRIMARY KEY, step text, n int);
      CREATE TABLE lines (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, n int);
      INSERT INTO orders VALUES (1, 'open', 0), (2, 'closed', 0);
      INSERT INTO lines VALUES (1, 1, 0), (2, 2, 0))");
  }

  const std::string order_then_line =
      in_transaction(touch_row("orders", "1") + touch_row("lines", "1"));
};

TEST_F(Habits, AWordThatChoosesTheOrderOfLocksIsAState) {
  EXPECT_EQ(findings_in(in_transaction("SELECT step FROM orders WHERE id = 1;" +
                                       touch_row("orders", "1") + touch_row("lines", "1")) +
                        in_transaction("SELECT step FROM orders WHERE id = 2;" +
                                       touch_row("lines", "2") + touch_row("orders", "2"))),
            Words{"possible"});
  EXPECT_TRUE(contains(report["findings"][0]["basis"].get<std::string>(), "reads step as"));
}

TEST_F(Habits, ALoaderMayUpdateWhatItLoaded) {
  const std::string loader = in_transaction(
      "DELETE FROM lines; DELETE FROM orders; INSERT INTO orders VALUES (1, 'open', 0);"
      "INSERT INTO lines VALUES (1, 1, 0);" +
      touch_row("lines", "1"));
  EXPECT_EQ(findings_in(order_then_line + loader + order_then_line), none);
}

TEST_F(Habits, ABlockThatDeletesEverythingIsCleanUp) {
  const std::string block = "DO $$ BEGIN DELETE FROM lines {0}; DELETE FROM orders {0}; END $$;";
  const std::string refill =
      "INSERT INTO orders VALUES (1, 'open', 0); INSERT INTO lines VALUES (1, 1, 0);";
  EXPECT_EQ(findings_in(order_then_line + fmt::format(fmt::runtime(block), "") + refill), none);
  EXPECT_EQ(findings_in(order_then_line + fmt::format(fmt::runtime(block), "WHERE id = 1")),
            confirmed);
}

TEST_F(Habits, ShortRandomKeysAreFollowed) {
  admin.exec_script(R"(
    CREATE TABLE a (id int PRIMARY KEY DEFAULT random() * 1e6, n int);
    CREATE TABLE b (id text PRIMARY KEY DEFAULT left(md5(random()::text), 6), n int))");
  const std::string make = R"(
    INSERT INTO a (n) VALUES (0) RETURNING id AS a \gset
    INSERT INTO b (n) VALUES (0) RETURNING id AS b \gset
  )";
  const std::string first = touch_row("a", ":a");
  const std::string second = touch_row("b", ":'b'");
  EXPECT_EQ(
      findings_in(make + in_transaction(first + second) + make + in_transaction(second + first)),
      confirmed);
}

TEST_F(Habits, ATableMayHaveNoKeyOrAKeyOfWords) {
  for (const std::string key : {"", ", PRIMARY KEY (shelf, id)"}) {
    admin.exec_script(
        "DROP TABLE IF EXISTS bins; CREATE TABLE bins (shelf int, id text, n int" + key +
        "); INSERT INTO bins VALUES (1, 'a', 0), (1, 'b', 0), (2, 'a', 0), (2, 'b', 0)");
    const std::string first = touch_row("bins", "'a' AND shelf = 1");
    const std::string second = touch_row("bins", "'b' AND shelf = 1");
    EXPECT_EQ(findings_in(in_transaction(first + second) + in_transaction(second + first)),
              confirmed)
        << key;
  }
}

TEST_F(Habits, ARowIsNotPartedFromAnOwnerThatHasNoForeignKey) {
  admin.exec_script(R"(
    CREATE TABLE grants (id int PRIMARY KEY, source_id int, n int);
    INSERT INTO grants VALUES (11, NULL, 0), (12, 11, 0), (21, NULL, 0), (22, NULL, 0))");
  const std::string unrelated =
      in_transaction(touch_row("grants", "22") + touch_row("grants", "21"));
  const std::string source_first = in_transaction(
      "UPDATE grants SET source_id = NULL WHERE id = 11;"
      "DELETE FROM grants WHERE id = 12;");
  // The other way round, the first is bound to the rows of the second, which does no harm.
  ASSERT_EQ(findings_in(unrelated + source_first), confirmed);
  EXPECT_TRUE(contains(report["findings"][0]["deadlock"]["cycle"].dump(), "id = 12"));
}

}  // namespace
}  // namespace unknot::test
