#include "analysis/by_hand.hpp"

namespace unknot::test {
namespace {

using tool::Role;

class Units : public ByHand {
 protected:
  Role role_of(Steps steps) {
    transaction(std::move(steps));
    return workload().units.back().role;
  }
};

TEST_F(Units, DdlIsAMigrationOnlyOnTablesThatWereThere) {
  EXPECT_EQ(role_of({sql("CREATE TABLE orders (id int)"), update("orders", 1)}), Role::set_up);
  EXPECT_EQ(role_of({sql("ALTER TABLE orders ADD n int")}), Role::set_up);
  EXPECT_EQ(role_of({sql("ALTER TABLE accounts ADD n int")}), Role::migration);
  EXPECT_EQ(role_of({sql("DROP TABLE accounts")}), Role::migration);
  EXPECT_EQ(role_of({sql("CREATE TEMP TABLE work (n int)"), update("accounts", 1)}),
            Role::application);
}

TEST_F(Units, LoadersAndCleanUpAreSetUp) {
  EXPECT_EQ(role_of({sql("DELETE FROM notes"), sql("INSERT INTO notes VALUES (1)")}), Role::set_up);
  EXPECT_EQ(role_of({sql("ALTER TABLE accounts DISABLE TRIGGER ALL"), sql("TRUNCATE accounts")}),
            Role::set_up);
  EXPECT_EQ(role_of({update("notes", 1), sql("INSERT INTO schema_migrations VALUES (7)")}),
            Role::set_up);
  EXPECT_EQ(role_of({update("accounts", 1), sql("TRUNCATE notes")}), Role::application);
}

TEST_F(Units, AnInsertThatOnlyFollowsSetUpIsSeedData) {
  transaction({sql("CREATE TABLE notes (name text)")});
  transaction({sql("INSERT INTO notes VALUES ('b'), ('a')")});
  EXPECT_EQ(workload().units.at(1).role, Role::application);
  for (std::uint64_t row = 0; row < 10; ++row) {
    transaction({update("accounts", row)});
  }
  EXPECT_EQ(workload().units.at(1).role, Role::set_up);
  transaction({sql("INSERT INTO notes VALUES ('c')")});
  EXPECT_EQ(workload().units.at(1).role, Role::application);
}

TEST_F(Units, TheSavepointsOfARolledBackTestAreItsTransactions) {
  transaction({update("notes", 1), sql("SAVEPOINT a"), update("accounts", 1), update("orders", 1),
               sql("RELEASE a")},
              "ROLLBACK");
  const auto& units = workload().units;
  ASSERT_EQ(units.size(), 2);
  EXPECT_EQ(units[0].steps.size(), 2);  // each ends in a COMMIT
  EXPECT_EQ(units[1].steps.size(), 3);
}

TEST_F(Units, ALoopsLengthMakesNoNewTemplateAndFewSamples) {
  for (std::uint64_t run = 0; run < 1'000; ++run) {
    Steps steps;
    for (std::uint64_t row = 0; row < 2 + (run % 70); ++row) {
      steps.push_back(update("accounts", run + row));
    }
    transaction(steps);
  }
  EXPECT_EQ(workload().templates.size(), 1);
  EXPECT_LT(tool::choose_samples(workload()).size(), 10);
}

}  // namespace
}  // namespace unknot::test
