// Twenty mechanisms from public bug reports, each broken and fixed.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "check/fixture.hpp"

namespace unknot::test {
namespace {

struct KnownCase {
  std::string name;
  std::size_t steps = 0;  ///< in the order that the index gives
};

std::vector<KnownCase> known_cases() {
  std::ifstream index{UNKNOT_TEST_DATA "/cases/index.tsv"};
  std::vector<KnownCase> cases;
  std::string line;
  for (std::getline(index, line); std::getline(index, line);) {
    std::istringstream fields{line};
    KnownCase& known = cases.emplace_back();
    std::string word;
    for (fields >> known.name >> word; fields >> word;) {
      ++known.steps;
    }
  }
  return cases;
}

tool::CheckOutcome check_case(const std::string& file) {
  return check_spec(tool::load_spec(UNKNOT_TEST_DATA "/cases/" + file + ".spec"));
}

class Cases : public testing::TestWithParam<KnownCase> {};

INSTANTIATE_TEST_SUITE_P(Known, Cases, testing::ValuesIn(known_cases()), [](const auto& named) {
  std::string name = named.param.name;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_P(Cases, TheBugDeadlocksHereAndUnderIsolationtester) {
  const auto [result, reproduction] = check_case(GetParam().name + ".bug");
  const bool is_inside_statements =
      GetParam().name == "bulk-update-scan-order" || GetParam().name == "multi-row-upsert";
  if (is_inside_statements && !has_footprints()) {
    EXPECT_EQ(result.verdict, Verdict::incomplete);
    return;
  }
  ASSERT_EQ(result.verdict, Verdict::deadlock);
  EXPECT_LE(result.deadlock->timeline.size(), GetParam().steps);
  ASSERT_GE(result.deadlock->cycle.size(), 2);
  for (const tool::DeadlockParty& party : result.deadlock->cycle) {
    const bool is_explained = party.holds && party.holds->step &&
                              !(party.waits_for.target.table + party.waits_for.target.key).empty();
    EXPECT_TRUE(is_explained || !has_footprints());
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
  EXPECT_TRUE(result.other_errors.empty());
}

TEST(Explanations, NameWhatIsHeldSinceWhenAndWhy) {
  if (!has_footprints()) {
    GTEST_SKIP() << "it needs PostgreSQL 15";
  }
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
