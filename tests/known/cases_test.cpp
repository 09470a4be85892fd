// Mechanisms from public bug reports, each broken and fixed.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "check/fixture.hpp"

namespace unknot::test {
namespace {

struct KnownCase {
  std::string name;
  std::optional<std::size_t> steps{};  ///< in the order that the index gives, if it does
};

std::vector<KnownCase> known_cases() {
  std::map<std::string, std::optional<std::size_t>> steps;
  for (const auto& file : std::filesystem::directory_iterator{UNKNOT_TEST_DATA "/cases"}) {
    if (file.path().extension() == ".spec") {
      steps.try_emplace(file.path().stem().stem());
    }
  }
  std::ifstream index{UNKNOT_TEST_DATA "/cases/index.tsv"};
  std::string line;
  for (std::getline(index, line); std::getline(index, line);) {
    steps.at(line.substr(0, line.find('\t'))) = std::ranges::count(line, ' ') + 1;
  }
  std::vector<KnownCase> cases;
  cases.reserve(steps.size());
  std::size_t number = 0;
  for (const auto& [name, count] : steps) {
    if (is_sampled(number++)) {
      cases.push_back({name, count});
    }
  }
  return cases;
}

tool::Spec case_spec(const std::string& file) {
  return tool::load_spec(UNKNOT_TEST_DATA "/cases/" + file + ".spec");
}

/// What a reader has to be told, where the usual advice would be wrong.
const std::map<std::string, Words> telling_words{
    {"session-advisory-upgrade", {"pg_advisory_unlock_shared"}},
    {"self-reference-repeatable-read", {"ON DELETE SET NULL"}},
    {"refresh-matview", {"REFRESH MATERIALIZED VIEW CONCURRENTLY"}},
    {"parallel-drop-cascade", {"foreign key"}},
    {"concurrent-index-vs-migration-lock", {"pg_try_advisory_lock"}},
    {"upsert-sets-unique-column", {"SET list"}},
    {"autocommit-update-vs-delete", {"SKIP LOCKED", "ORDER BY"}}};

tool::CheckOutcome check_case(const std::string& file) {
  return check_spec(case_spec(file));
}

class Cases : public testing::TestWithParam<KnownCase> {};

INSTANTIATE_TEST_SUITE_P(Known, Cases, testing::ValuesIn(known_cases()), [](const auto& named) {
  std::string name = named.param.name;
  std::ranges::replace(name, '-', '_');
  return name;
});

/// An edit is shown only once it has run, but an example is not tried by `check` itself.
void expect_examples_to_run(const tool::Spec& spec, const tool::DeadlockCase& found) {
  for (const tool::Advice& advice : found.tried_advice) {
    EXPECT_EQ(advice.edits.empty(), advice.trial == tool::Advice::Trial::not_tried) << advice.text;
    if (!advice.example.empty()) {
      const tool::ScratchDatabase database{shared_server().conninfo()};
      Connection connection{database.conninfo()};
      for (const tool::SqlBlock& block : spec.setup) {
        connection.exec_script(block.sql);
      }
      EXPECT_NO_THROW(connection.exec_script(advice.example));
    }
  }
}

TEST_P(Cases, TheBugDeadlocksHereAndUnderIsolationtesterAndGetsACheckedFix) {
  const std::string& name = GetParam().name;
  const tool::Spec spec = case_spec(name + ".bug");
  if (!has_footprints()) {
    EXPECT_NE(check_spec(spec).result.verdict, Verdict::none);
    return;
  }
  const auto [result, reproduction] = check_with_fixes(spec);
  ASSERT_EQ(result.verdict, Verdict::deadlock);
  EXPECT_LE(result.deadlock->timeline.size(), GetParam().steps.value_or(6));
  // Polling is a loop in the application, which no edit of one statement gives.
  EXPECT_EQ(has_checked_fix(result), name != "concurrent-index-vs-migration-lock");
  expect_examples_to_run(spec, *result.deadlock);
  for (const std::string& words : telling_words.contains(name) ? telling_words.at(name) : Words{}) {
    EXPECT_TRUE(contains(advice_in(result), words));
  }
  ASSERT_GE(result.deadlock->cycle.size(), 2);
  for (const tool::DeadlockParty& party : result.deadlock->cycle) {
    const tool::LockTarget& wanted = party.waits_for.target;
    EXPECT_FALSE(wanted.table.empty() && wanted.key.empty());
    EXPECT_TRUE(!GetParam().steps || (party.holds && party.holds->step));
  }
  if (!sanitized) {
    const Finished replayed = run_isolationtester(reproduction.value());
    EXPECT_EQ(replayed.status, 0) << replayed.errors;
    EXPECT_TRUE(contains(replayed.output, "deadlock detected"));
  }
}

TEST_P(Cases, TheFixHolds) {
  const tool::CheckResult result = check_case(GetParam().name + ".fixed").result;
  EXPECT_EQ(result.verdict, all_clear()) << testing::PrintToString(result.gaps);
  EXPECT_TRUE(result.other_errors.empty() || !GetParam().steps);
}

using Explanations = WithFootprints;

TEST_F(Explanations, NameWhatIsHeldSinceWhenAndWhy) {
  const auto party = [](const std::string& name, const std::string& session) {
    return party_in_words(check_case(name + ".bug").result.deadlock.value(), session);
  };
  EXPECT_EQ(party("fk-insert-then-lock-parent", "gate_north"),
            "holds FOR KEY SHARE ferry id = 1 (foreign key passenger_ferry_id_fkey) at a1, "
            "wants FOR UPDATE ferry id = 1 at a2");
  EXPECT_EQ(party("cascade-delete-vs-update", "discard"),
            "holds FOR UPDATE album id = 1 at b1, "
            "wants FOR UPDATE photo id = 10 (cascade photo_album_id_fkey) at b1");
  EXPECT_EQ(party("deferred-trigger-truncate", "add_soup"),
            "holds ROW EXCLUSIVE to_publish  (trigger enqueue) at a1, "
            "wants ACCESS EXCLUSIVE to_publish  (trigger publish) at a2");
  EXPECT_EQ(party("key-deleted-between-inserts", "big_edit"),
            "holds INSERT stale page = 'news' (index stale_pkey) at a2, "
            "wants INSERT stale page = 'home' (index stale_pkey) at a3");
}

}  // namespace
}  // namespace unknot::test
