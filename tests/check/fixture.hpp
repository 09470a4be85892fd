#pragma once

#include <algorithm>

#include <fmt/core.h>

#include "check/check.hpp"
#include "diagnosis/diagnosis.hpp"
#include "report/advice_wording.hpp"
#include "sql/parse_spec.hpp"
#include "sql/write_spec.hpp"
#include "support/isolationtester.hpp"

namespace unknot::test {

using Verdict = tool::CheckResult::Verdict;

/// The verdict on sound transactions.
inline Verdict all_clear() {
  return has_footprints() ? Verdict::none : Verdict::incomplete;
}

/// Without trying out any advice.
inline tool::CheckOutcome check_spec(const tool::Spec& spec, bool prunes = true) {
  return tool::check(
      {.spec = spec},
      {.server = shared_server().conninfo(), .prunes = prunes, .fix_time_limit = 0ms});
}

inline tool::CheckOutcome check_with_fixes(const tool::Spec& spec) {
  return tool::check({.spec = spec},
                     {.server = shared_server().conninfo(), .fix_time_limit = 5min});
}

/// The cause and every piece of advice, with its SQL.
inline std::string advice_in(const tool::CheckResult& result) {
  const tool::DeadlockCase& found = result.deadlock.value();
  std::string all = tool::diagnose(found).cause;
  for (const tool::Advice& advice : tool::advise(found)) {
    all += '\n' + advice.text;
    for (const auto& [words, sql] : tool::instructions_for(found, advice)) {
      all += fmt::format("\n{} {}", words, sql);
    }
  }
  return all;
}

inline bool has_checked_fix(const tool::CheckResult& result) {
  return std::ranges::count(result.deadlock.value().tried_advice, tool::Advice::Trial::fixes,
                            &tool::Advice::trial) > 0;
}

/// For tests that need to see which rows a statement locked.
class WithFootprints : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_footprints()) {
      GTEST_SKIP() << "it needs PostgreSQL 15";
    }
  }
};

/// Each session is a list of statements, to which BEGIN and COMMIT are added.
inline tool::Spec spec_of(const std::string& schema, const std::vector<Words>& sessions,
                          const std::string& begin = "BEGIN") {
  tool::Spec spec{.setup = {{.sql = schema}}};
  for (Words statements : sessions) {
    const char letter = static_cast<char>('a' + spec.sessions.size());
    tool::SpecSession& session = spec.sessions.emplace_back();
    session.name = letter;
    session.setup = {.sql = begin};
    statements.emplace_back("COMMIT");
    for (const std::string& sql : statements) {
      const std::size_t number = session.steps.size() + 1;
      session.steps.push_back({fmt::format("{}{}", letter, number), {sql, session.name, number}});
    }
  }
  return spec;
}

inline Finished run_isolationtester(const tool::Spec& spec) {
  const TemporaryDirectory directory;
  return run_isolationtester(directory.write("saved.spec", tool::write_spec(spec, "")));
}

/// "holds MODE TABLE KEY (CAUSE) from STEP, wants ...", for the session of this name.
inline std::string party_in_words(const tool::DeadlockCase& found, const std::string& session) {
  const auto in_words = [&](const tool::LockUse& use) {
    constexpr std::array causes{"",           " (foreign key ", " (cascade ",
                                " (trigger ", " (index ",       " (indirect"};
    const auto cause = static_cast<std::size_t>(use.cause.kind);
    return fmt::format("{} {} {}{}{}{} at {}", tool::name_of(use.mode), use.target.table,
                       use.target.key, causes.at(cause), use.cause.name, cause == 0 ? "" : ")",
                       found.timeline.at(use.step.value()).name);
  };
  for (const tool::DeadlockParty& party : found.cycle) {
    if (found.sessions.at(party.session).name == session) {
      return fmt::format("holds {}, wants {}", party.holds ? in_words(*party.holds) : "nothing",
                         in_words(party.waits_for));
    }
  }
  return "no party";
}

}  // namespace unknot::test
