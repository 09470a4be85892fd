// Races from public bug reports, each broken and fixed, and code that only looks like one.
#include <filesystem>

#include "check/fixture.hpp"
#include "confirm/checked_races.hpp"
#include "record/fixture.hpp"

namespace unknot::test {
namespace {

Words race_files() {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator{UNKNOT_TEST_DATA "/races"}) {
    names.insert(file.path().stem());
  }
  Words sample;
  std::size_t number = 0;
  // In pairs, since a bug and its fix are next to each other.
  std::ranges::copy_if(names, std::back_inserter(sample),
                       [&](const std::string& /*name*/) { return is_sampled(number++ / 2); });
  return sample;
}

class KnownRaces : public Record, public testing::WithParamInterface<std::string> {
 protected:
  const tool::Spec spec = tool::load_spec(UNKNOT_TEST_DATA "/races/" + GetParam() + ".spec");
  const bool is_bug = GetParam().ends_with(".bug");
  const bool is_fixed = GetParam().ends_with(".fixed");
};

INSTANTIATE_TEST_SUITE_P(All, KnownRaces, testing::ValuesIn(race_files()), [](const auto& named) {
  std::string name = named.param;
  std::ranges::replace_if(name, [](char byte) { return byte == '-' || byte == '.'; }, '_');
  return name;
});

TEST_P(KnownRaces, OnlyABugIsConfirmedByCheckAndItGetsACheckedFix) {
  tool::CheckOutcome outcome;
  tool::add_races({.spec = spec}, {.server = shared_server().conninfo()}, outcome);
  const tool::CheckResult& result = outcome.result;
  EXPECT_EQ(result.gaps, none);
  ASSERT_EQ(result.has_confirmed_race(), is_bug);
  EXPECT_TRUE(!is_fixed || result.races->empty());
  if (is_bug) {
    ASSERT_FALSE(result.races->front().fixes.empty());
    EXPECT_FALSE(result.races->front().fixes.back().brings_deadlock);
    EXPECT_NE(result.races->front().rows_as_raced, result.races->front().rows_in_turn);
    const Finished replayed = run_isolationtester(outcome.reproduction.value());
    EXPECT_EQ(replayed.status, 0) << replayed.errors;
    EXPECT_EQ(replayed.output.find("ERROR"), std::string::npos) << replayed.output;
  }
}

TEST_P(KnownRaces, OnlyABugIsConfirmedFromASerialRun) {
  std::string script;
  for (const tool::SpecSession& session : spec.sessions) {
    script += "\\connect\n" + spec.setup.at(0).sql + ";\n\\connect\n" +
              session.setup.value_or(tool::SqlBlock{}).sql + ";\n";
    for (const tool::SpecStep& step : session.steps) {
      script += step.block.sql + ";\n";
    }
    script += "\\connect\n" + spec.teardown.value().sql + ";\n";
  }
  const Finished finished = record({"--races", "--fail-on", "confirmed"}, psql(script));
  EXPECT_EQ(finished.status, is_bug ? 1 : 0) << finished.errors << report.dump(2);
  EXPECT_EQ(!races().empty() && races().front().starts_with("confirmed"), is_bug);
  EXPECT_TRUE(!is_fixed || races().empty());
}

}  // namespace
}  // namespace unknot::test
