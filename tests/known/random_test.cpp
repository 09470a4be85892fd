// `check` searches every order of the same transactions on the same rows, so it is the oracle.
#include <iostream>
#include <random>

#include "check/fixture.hpp"
#include "record/fixture.hpp"

namespace unknot::test {
namespace {

// One row in each table, so that `record` has no other rows to move a transaction to.
const std::string random_schema = R"(
  CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 0);
  CREATE TABLE b (id int PRIMARY KEY, n int); INSERT INTO b VALUES (1, 0);
  CREATE TABLE child (parent int REFERENCES a);
  CREATE TABLE tags (name text PRIMARY KEY, n int))";

Words random_statements(std::mt19937& random) {
  static const Words choices{"UPDATE {} SET n = n + 1 WHERE id = 1",
                             "UPDATE {} SET n = n + 1 WHERE id = 1",
                             "SELECT id FROM {} WHERE id = 1 FOR UPDATE",
                             "SELECT id FROM {} WHERE id = 1 FOR SHARE",
                             "INSERT INTO child VALUES (1)",
                             "INSERT INTO tags VALUES ('x') ON CONFLICT (name) DO UPDATE SET n = 1",
                             "LOCK TABLE {} IN SHARE MODE",
                             "SELECT pg_advisory_xact_lock(1)"};
  Words statements(2 + (random() % 2));
  for (std::string& sql : statements) {
    const std::string& choice = choices[random() % choices.size()];
    sql = fmt::format(fmt::runtime(choice), random() % 2 == 0 ? "a" : "b");
  }
  return statements;
}

TEST_F(Record, ConfirmsOnlyWhatCheckFinds) {
  const char* wanted = std::getenv("UNKNOT_RANDOM_CASES");
  const unsigned long cases = wanted != nullptr ? std::stoul(wanted) : 12;
  int deadlocks = 0;
  int missed = 0;
  for (unsigned seed = 0; seed < cases; ++seed) {
    std::mt19937 random{seed};
    const tool::Spec spec =
        spec_of(random_schema, {random_statements(random), random_statements(random)});
    const Verdict truth =
        tool::check(
            {.spec = spec, .with_copies = true},
            {.server = shared_server().conninfo(), .seeks_shortest = false, .fix_time_limit = 0ms})
            .result.verdict;
    use_new_database();
    Connection{conninfo}.exec_script(random_schema);
    const bool is_confirmed =
        std::ranges::count(findings_in(as_serial_script(spec)), "confirmed") > 0;
    EXPECT_TRUE(truth == Verdict::deadlock || findings().empty()) << "seed " << seed << '\n'
                                                                  << tool::write_spec(spec, "");
    deadlocks += truth == Verdict::deadlock ? 1 : 0;
    if (truth == Verdict::deadlock && !is_confirmed) {
      ++missed;
      std::cout << "missed seed " << seed << '\n' << tool::write_spec(spec, "");
    }
  }
  std::cout << "record missed " << missed << " of " << deadlocks << " deadlocks in " << cases
            << " cases\n";
  EXPECT_GT(deadlocks, 0);
  EXPECT_LE(missed * 5, deadlocks);
}

}  // namespace
}  // namespace unknot::test
