// The formats of `record` that are looked at rather than read through: a page, and a graph.
#include <fmt/core.h>

#include "report/cycle_drawing.hpp"
#include "report/cycle_statements.hpp"
#include "report/html.hpp"
#include "report/migration_report.hpp"
#include "report/race_report.hpp"
#include "report/record_report.hpp"
#include "report/stall_report.hpp"
#include "sql/folding.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t sql_bytes_unfolded = 400;

/// `content` is HTML.
std::string folded_away(std::string_view summary, const std::string& content) {
  return content.empty()
             ? ""
             : "<details>" + html_element("summary", summary) + content + "</details>\n";
}

std::string statement_as_html(const CycleStatement& statement) {
  std::string html;
  for (const std::string& lock : statement.locks) {
    html += html_element(R"(p class="lock")", lock);
  }
  for (const std::string& cause : statement.causes) {
    html += html_element(R"(p class="soft")", cause);
  }
  const TimelineStep& step = *statement.step;
  const std::string sql = folded_sql(step.sql, sql_bytes_unfolded);
  html += step.site.stack.empty() ? "" : excerpt_as_html(*step.site.line());
  html += html_element("pre", sql);
  html += folded_away("The whole statement",
                      html_element("pre", step.sql.size() > sql.size() + 20 ? step.sql : ""));
  std::string frames;
  for (const SharedLine& frame : step.site.stack) {
    frames += excerpt_as_html(*frame);
  }
  return html + folded_away("The stack, innermost first", step.site.stack.size() > 1 ? frames : "");
}

std::string transactions_as_html(const RecordFinding& finding) {
  constexpr std::size_t most_steps = 2'000;
  std::string html;
  const std::size_t shown = std::min(finding.recorded_steps.size(), most_steps);
  for (std::size_t index = 0; index < shown; ++index) {
    const TimelineStep& step = finding.recorded_steps[index];
    html += html_element(R"(p class="place")",
                         fmt::format("{} {} {}", finding.deadlock.sessions.at(step.session).name,
                                     step.name, step.site.place())) +
            html_element("pre", folded_sql(step.sql, sql_bytes_unfolded));
  }
  return html + html_element("p", shown < finding.recorded_steps.size()
                                      ? "The text report has the rest, with --full."
                                      : "");
}

std::string finding_as_html(const RecordFinding& finding) {
  const DeadlockCase& found = finding.deadlock;
  std::string html = fmt::format(R"(<section id="{}"><h2>{} {}</h2>)", html_text(finding.id),
                                 badge_of(finding.confidence), html_text(subject_of(found)));
  html += html_element(
      R"(p class="soft")",
      fmt::format("{}{}. {}", finding.id, finding.involves_ddl ? ", with a schema change" : "",
                  basis_of(finding)));
  html += R"(<div class="parties">)";
  for (const DeadlockParty& party : found.cycle) {
    html += "<div>" + html_element("h4", party_in_words(finding, party));
    for (const CycleStatement& statement : statements_in_cycle(found, party)) {
      html += statement_as_html(statement);
    }
    html += "</div>\n";
  }
  const ReportList callers = callers_of(finding.callers, all_items);
  return html + "</div>\n" + advice_as_html(found) +
         folded_away("The cycle, and the order of steps",
                     cycle_as_svg(found) + timeline_as_html(found)) +
         folded_away("The whole transactions, with their recorded values",
                     transactions_as_html(finding)) +
         folded_away(fmt::format("{} ({})", callers.title, callers.items.size()),
                     html_list("", callers.items)) +
         "</section>\n";
}

std::string index_entry(Confidence confidence, const std::string& id, const std::string& subject) {
  return fmt::format("<li>{} <a href=\"#{}\">{}</a></li>\n", badge_of(confidence), html_text(id),
                     html_text(subject));
}

}  // namespace

std::string record_as_dot(const RecordResult& result) {
  std::vector<TitledDeadlock> cycles;
  for (const RecordFinding& finding : result.findings) {
    if (!finding.is_accepted) {
      cycles.push_back({title_of(finding), &finding.deadlock});
    }
  }
  return cycles_as_dot(summary_of(result), cycles);
}

std::string record_as_html(const RecordResult& result) {
  std::string index;
  std::string findings;
  for (const RecordFinding& finding : result.findings) {
    if (!finding.is_accepted) {
      index += index_entry(finding.confidence, finding.id, subject_of(finding.deadlock));
      findings += finding_as_html(finding);
    }
  }
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    if (!race.is_accepted) {
      index += index_entry(race.confidence, race.id, subject_of(race));
      findings += race_as_html(race);
    }
  }
  for (const Stall& stall : result.stalls) {
    if (!stall.is_accepted) {
      index += fmt::format("<li><a href=\"#{}\">{}</a></li>\n", html_text(stall.id),
                           html_text(subject_of(stall)));
      findings += stall_as_html(stall);
    }
  }
  std::string body = html_element("h1", summary_of(result)) +
                     html_element(R"(p class="soft")", coverage_of(result)) +
                     html_element("p", hint_on_lines(result)) +
                     (result.migration ? migration_as_html(*result.migration) : "") +
                     (index.empty() ? "" : "<nav><ol>" + index + "</ol></nav>\n") + findings;
  for (const auto& [title, items] : lists_of(result, all_items)) {
    body += html_list(title, items);
  }
  return html_page(summary_of(result), body);
}

}  // namespace unknot::tool
