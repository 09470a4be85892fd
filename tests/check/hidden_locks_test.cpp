// Waits and errors that a statement keeps to itself.
#include "check/fixture.hpp"

namespace unknot::test {
namespace {

class HiddenLocks : public WithFootprints {
 protected:
  static tool::CheckResult result_of(const std::string& schema,
                                     const std::vector<Words>& sessions) {
    return check_spec(spec_of(schema, sessions)).result;
  }

  const std::string dials = R"(
    CREATE TABLE dial (id int PRIMARY KEY, turns int); INSERT INTO dial VALUES (1, 0), (2, 0);
    CREATE TABLE knob (id int);)";
};

TEST_F(HiddenLocks, ADeadlockThatAHandlerCatchesIsStillOne) {
  const std::string schema = dials + R"(
    CREATE FUNCTION turn(which int) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
      UPDATE dial SET turns = turns + 1 WHERE id = which;
    EXCEPTION WHEN OTHERS THEN NULL; END $$)";
  const Words upwards{"SELECT turn(1)", "SELECT turn(2)"};
  const tool::CheckResult caught =
      result_of(schema, {upwards, {"SELECT turn(2)", "SELECT turn(1)"}});
  ASSERT_EQ(caught.verdict, Verdict::deadlock);
  EXPECT_EQ(caught.deadlock->cycle.size(), 2);
  EXPECT_TRUE(contains(advice_in(caught), "EXCEPTION handler"));
  EXPECT_EQ(result_of(schema, {upwards, upwards}).verdict, Verdict::none);

  // The server refuses the second upgrade at once, and logs nothing.
  const Words upgrade{"LOCK dial IN SHARE MODE", "SELECT turn(1)"};
  EXPECT_NE(result_of(schema, {upgrade, upgrade}).verdict, Verdict::none);
}

TEST_F(HiddenLocks, ThoseFreedWithinTheStatementAreNotOverlooked) {
  const std::string undone =
      "DO $$ BEGIN LOCK dial; LOCK knob; RAISE 'no'; EXCEPTION WHEN raise_exception THEN END $$";
  EXPECT_EQ(result_of(dials, {{undone}, {"DELETE FROM knob", "DELETE FROM dial"}}).verdict,
            Verdict::deadlock);

  const std::string juggling = R"(
    CREATE FUNCTION juggle(one int, other int) RETURNS void LANGUAGE sql AS
      'SELECT pg_advisory_lock(one); SELECT pg_advisory_lock(other); SELECT pg_advisory_unlock_all()')";
  const tool::CheckResult unseen =
      result_of(juggling, {{"SELECT juggle(1, 2)"}, {"SELECT juggle(2, 1)"}});
  EXPECT_NE(unseen.verdict, Verdict::none);
}

TEST_F(HiddenLocks, ConstraintsThatAreCheckedLateLetEqualStatementsDeadlock) {
  const std::string schema = R"(
    CREATE TABLE stay (days int4range, EXCLUDE USING gist (days WITH &&));
    CREATE TABLE seat (number int UNIQUE DEFERRABLE))";
  const std::string guard = "SELECT pg_advisory_xact_lock(1)";
  for (const std::string insert :
       {"INSERT INTO stay VALUES ('[1,3)')", "INSERT INTO seat VALUES (1), (2)"}) {
    const tool::CheckResult result = result_of(schema, {{insert}, {insert}});
    ASSERT_EQ(result.verdict, Verdict::deadlock) << insert;
    EXPECT_TRUE(contains(advice_in(result), "sorting does not help"));
    EXPECT_EQ(result_of(schema, {{guard, insert}, {guard, insert}}).verdict, Verdict::none);
  }
}

TEST_F(HiddenLocks, AStalledInsertWaitsForTheKeyOfItsLastRow) {
  const tool::CheckResult result = result_of(
      "CREATE TABLE pair (x int UNIQUE, y int UNIQUE)",
      {{"INSERT INTO pair VALUES (1, 2), (2, 1)"}, {"INSERT INTO pair VALUES (3, 1), (4, 2)"}});
  EXPECT_EQ(party_in_words(result.deadlock.value(), "a"),
            "holds INSERT pair y = 2 (index pair_y_key) at a1, "
            "wants INSERT pair y = 1 (index pair_y_key) at a1");
  EXPECT_TRUE(contains(advice_in(result), "the key of pair_y_key"));
}

TEST_F(HiddenLocks, AnUpgradeWithinOneStatementIsToldAsOne) {
  const Words upgrade{"SELECT pg_advisory_xact_lock_shared(1), pg_advisory_xact_lock(1)"};
  EXPECT_EQ(party_in_words(result_of("SELECT", {upgrade, upgrade}).deadlock.value(), "a"),
            "holds SHARED  1 at a1, wants EXCLUSIVE  1 at a1");
}

}  // namespace
}  // namespace unknot::test
