#include <algorithm>

#include <fmt/format.h>

#include "report/alerts.hpp"
#include "report/html.hpp"
#include "report/terminal.hpp"

namespace unknot::tool {
namespace {

std::string xml_text(std::string_view text) {
  std::string escaped = html_text(text);
  // XML has no way to write U+FFFE or U+FFFF.
  for (const std::string_view banned : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (auto at = escaped.find(banned); at != std::string::npos; at = escaped.find(banned, at)) {
      escaped.replace(at, banned.size(), "\xEF\xBF\xBD");
    }
  }
  return escaped;
}

std::string place_attributes(const Alert& alert) {
  for (const std::vector<AlertStep>& thread : alert.threads) {
    if (const CodeLine* code = thread.empty() ? nullptr : thread.back().site.line()) {
      return fmt::format(R"( file="{}" line="{}")", xml_text(code->file), code->line);
    }
  }
  return "";
}

std::string test_case(const Alerts& run, std::string_view name, std::string_view attributes,
                      std::string_view outcome) {
  return fmt::format("    <testcase classname=\"unknot.{}\" name=\"{}\"{}>{}</testcase>\n",
                     run.command, xml_text(on_one_line(name)), attributes, outcome);
}

std::string outcome_of(const Alert& alert) {
  if (alert.fails_run) {
    return fmt::format(R"(<failure message="{}">{}</failure>)",
                       xml_text(on_one_line(alert.message)), xml_text(alert.detail));
  }
  return fmt::format(R"(<skipped message="{}"/><system-out>{}</system-out>)",
                     alert.is_accepted ? "In the baseline." : "Below the level of --fail-on.",
                     xml_text(alert.detail));
}

}  // namespace

std::string alerts_as_junit(const Alerts& run) {
  std::string cases;
  for (const Alert& alert : run.alerts) {
    cases +=
        test_case(run, alert.id + ": " + alert.title, place_attributes(alert), outcome_of(alert));
  }
  // So a clean run has a test that passes, and an unfinished one never looks clean.
  cases += test_case(
      run, "The search was complete", "",
      run.gaps.empty() ? "<system-out>" + xml_text(run.coverage) + "</system-out>"
                       : fmt::format(R"(<error message="A deadlock is not ruled out.">{}</error>)",
                                     xml_text(fmt::format("{}", fmt::join(run.gaps, "\n")))));
  const auto failures =
      static_cast<std::size_t>(std::ranges::count_if(run.alerts, &Alert::fails_run));
  const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="{}")",
                                         run.alerts.size() + 1, failures, run.gaps.empty() ? 0 : 1);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="unknot {1}" {0} skipped="{2}">
{3}  </testsuite>
</testsuites>
)",
                     counts, run.command, run.alerts.size() - failures, cases);
}

}  // namespace unknot::tool
