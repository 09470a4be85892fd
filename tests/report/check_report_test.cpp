#include "report/check_report.hpp"

#include <nlohmann/json.hpp>

#include "diagnosis/diagnosis.hpp"
#include "support/database.hpp"

namespace unknot::test {
namespace {

using tool::LockCause;
using tool::LockTarget;

/// Two sessions that each hold `held` and want `wanted`, with `sql` as every step.
tool::CheckResult mirrored(tool::LockUse held, tool::LockUse wanted, const std::string& sql,
                           const std::string& name = "a") {
  tool::DeadlockCase found{.sessions = {{name}, {"b"}}};
  for (std::size_t step = 0; step < 4; ++step) {
    found.timeline.push_back(
        {step % 2,
         "s" + std::to_string(step),
         sql,
         {{std::make_shared<tool::CodeLine>(tool::CodeLine{"f.sql", 1})}},
         step < 2 ? tool::TimelineStep::Effect::done : tool::TimelineStep::Effect::waits});
  }
  for (std::size_t session = 0; session < 2; ++session) {
    held.step = session;
    wanted.step = session + 2;
    found.cycle.push_back({session, held, wanted});
  }
  return {.verdict = tool::CheckResult::Verdict::deadlock, .deadlock = found};
}

std::string advice_on(const tool::CheckResult& result) {
  std::string all;
  for (const tool::Advice& advice : tool::advise(result.deadlock.value())) {
    all += advice.text + '\n';
  }
  return all;
}

const LockTarget ferry{LockTarget::Kind::row, "ferry", "line = 'a=b' AND id = 1"};

TEST(Advice, FitsTheMechanism) {
  const tool::LockUse check{ferry, RowLock::key_share, {LockCause::Kind::foreign_key, "fk"}};
  const tool::LockUse lock{ferry, RowLock::update};
  EXPECT_TRUE(contains(advice_on(mirrored(check, lock, "SELECT FROM ferry FOR UPDATE")),
                       "FOR NO KEY UPDATE in place of FOR UPDATE"));
  EXPECT_TRUE(
      contains(advice_on(mirrored(check, lock, "DELETE FROM ferry")), "Lock the ferry row first"));
  EXPECT_TRUE(
      contains(advice_on(mirrored({ferry, RowLock::share}, {ferry, RowLock::no_key_update}, "")),
               "stronger lock first"));
}

TEST(Formats, HostileTextStaysText) {
  const std::string hostile = "<script>\"\\\x1b[2J&amp;";
  const tool::LockUse use{{LockTarget::Kind::row, hostile, hostile},
                          RowLock::update,
                          {LockCause::Kind::trigger, hostile}};
  tool::CheckResult result = mirrored(use, use, hostile, hostile);
  result.gaps = {hostile};
  result.other_errors = {{.message = hostile}};

  const std::string text = tool::check_as_text(result, false);
  EXPECT_TRUE(contains(text, R"(<script>"\\x1b[2J)"));
  const std::string html = tool::check_as_html(result);
  EXPECT_EQ(html.find("<script"), std::string::npos);
  EXPECT_TRUE(contains(html, "&#60;script&#62;"));
  const std::string dot = tool::check_as_dot(result);
  EXPECT_TRUE(contains(dot, R"(<script>\"\\\\x1b[2J&amp;amp;)"));
  EXPECT_EQ((text + html + dot).find('\x1b'), std::string::npos);
  EXPECT_EQ(tool::check_as_json(result)["deadlock"]["cycle"][0]["holds"]["table"], hostile);
}

TEST(Formats, ColourOnlyWhenAsked) {
  const tool::CheckResult none{.verdict = tool::CheckResult::Verdict::none, .coverage = "All."};
  EXPECT_TRUE(contains(tool::check_as_text(none, true), "\x1b[1;32m"));
  EXPECT_EQ(tool::check_as_text(none, false).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace unknot::test
