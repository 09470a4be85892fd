#include "report/html.hpp"

#include <fmt/core.h>

#include "diagnosis/diagnosis.hpp"
#include "report/advice_wording.hpp"
#include "report/cycle_drawing.hpp"
#include "report/record_wording.hpp"
#include "report/terminal.hpp"
#include "sql/folding.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_bytes_of_sql = 1000;

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5a6475; --paper: #fff; --card: #f3f5f8;
        --rule: #d5dae2; --bad: #b3261e; --good: #1b6e3c; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ef; --soft: #a0a9b8; --paper: #14181f; --card: #1f2530; --rule: #38404e;
          --bad: #ff8a80; --good: #7fd69b; } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; } h2 { font-size: 1.3rem; margin-top: 2.5rem; }
h3 { font-size: 1.1rem; margin-top: 1.8rem; } h4 { margin: 0; }
.bad { color: var(--bad); } .good { color: var(--good); } .soft { color: var(--soft); }
pre { font: 14px/1.4 ui-monospace, monospace; white-space: pre-wrap; margin: 0; }
li { margin: .5rem 0; } li pre { background: var(--card); padding: .5rem; margin-top: .4rem; }
table { width: 100%; border-collapse: collapse; table-layout: fixed; }
th, td { text-align: left; vertical-align: top; padding: .5rem; border-bottom: 1px solid var(--rule); }
th:first-child { width: 6rem; } td:not(:empty) { background: var(--card); }
.parties { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr));
           gap: 1rem; }
.parties > div { background: var(--card); padding: 1rem; border-radius: .5rem; min-width: 0; }
dl { margin: 0; } dt { font-weight: 600; margin-top: .6rem; } dd { margin: 0; }
svg { display: block; margin: auto; max-width: 100%; height: auto; font-size: 14px; }
svg text { fill: var(--ink); } svg rect { fill: var(--card); stroke: var(--soft); }
svg .wait { fill: none; stroke: var(--bad); stroke-width: 2; } svg .tip { fill: var(--bad); }
svg .bar { stroke: none; fill: var(--soft); } svg .bar.bad { fill: var(--bad); }
a { color: inherit; } section { border-top: 1px solid var(--rule); margin-top: 2.5rem; }
section h2 { margin-top: 1.5rem; } summary { cursor: pointer; color: var(--soft); }
details { margin: .4rem 0; } .parties p { margin: .3rem 0; } .parties pre { margin: .5rem 0; }
.badge { font-size: .8rem; border: 1px solid; border-radius: 1rem; padding: .1rem .5rem;
         white-space: nowrap; vertical-align: .1em; }
.parties .lock { font-weight: 600; margin-top: 1rem; } .lock + .lock { margin-top: 0; }
.place, .source { font: 13px/1.5 ui-monospace, monospace; } .place { color: var(--soft); }
.source { background: var(--paper); border: 1px solid var(--rule); overflow-x: auto; }
.source div { white-space: pre; width: max-content; min-width: 100%; }
.source span { display: inline-block; min-width: 2.6rem; padding-right: .7rem; text-align: right; }
.source .here { background: color-mix(in srgb, var(--bad) 14%, transparent); }
.wide th:last-child { width: 50%; } .tree { white-space: pre; overflow-x: auto; }
)";

std::string parties_as_html(const DeadlockCase& found) {
  std::string html =
      html_element("h3", found.only_waits ? "Who waits for what" : "Who holds what") +
      "\n<div class=\"parties\">";
  for (std::size_t party = 0; party < found.cycle.size(); ++party) {
    html +=
        "<div>" + html_element("h4", found.sessions.at(found.cycle[party].session).name) + "<dl>";
    for (const PartyFact& fact : facts_about(found, party)) {
      html += html_element("dt", fact.label) + html_element("dd", fact.lock);
      for (const std::string& note : fact.notes) {
        html += html_element(R"(dd class="soft")", note);
      }
    }
    html += "</dl></div>\n";
  }
  return html + "</div>\n";
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char byte : printable(text)) {
    if (std::string_view{"&<>\"'"}.find(byte) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{byte});
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

std::string html_element(std::string_view tag, std::string_view text) {
  return text.empty()
             ? ""
             : fmt::format("<{}>{}</{}>", tag, html_text(text), tag.substr(0, tag.find(' ')));
}

std::string html_list(std::string_view heading, const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) {
    html += html_element("li", item) + '\n';
  }
  return html.empty() ? "" : html_element("h3", heading) + "\n<ul>" + html + "</ul>\n";
}

std::string badge_of(Confidence confidence) {
  return html_element(confidence == Confidence::possible ? R"(span class="badge soft")"
                                                         : R"(span class="badge bad")",
                      confidence_name(confidence));
}

std::string excerpt_as_html(const CodeLine& code) {
  std::size_t margin = std::string::npos;
  for (const std::string& line : code.excerpt) {
    margin = std::min(margin, line.find_first_not_of(" \t"));
  }
  std::string rows;
  std::size_t number = code.excerpt_start;
  for (const std::string& line : code.excerpt) {
    rows += fmt::format(R"(<div{}><span class="soft">{}</span>{}</div>)",
                        number == code.line ? R"( class="here")" : "", number,
                        html_text(line.substr(std::min(margin, line.size()))));
    ++number;
  }
  return html_element(R"(p class="place")", code.place()) +
         (rows.empty() ? "" : R"(<div class="source">)" + rows + "</div>");
}

std::string timeline_as_html(const DeadlockCase& found) {
  if (found.timeline.empty()) {
    return "";
  }
  std::string html =
      html_element("h3", found.only_waits ? "The waiting statements" : "The order of steps") +
      "\n<table><tr><th>step</th>";
  for (const DeadlockSession& session : found.sessions) {
    html += html_element("th", session.name);
  }
  for (std::size_t turn = 0; turn < found.timeline.size(); ++turn) {
    const TimelineStep& step = found.timeline[turn];
    html += "</tr>\n<tr>" + html_element("th", step.name);
    for (std::size_t session = 0; session < found.sessions.size(); ++session) {
      html += "<td>";
      if (session == step.session) {
        html += html_element("pre", step.sql.size() > most_bytes_of_sql
                                        ? folded_sql(step.sql, most_bytes_of_sql)
                                        : step.sql) +
                html_element(R"(div class="bad")", effect_in_words(found, turn));
      }
      html += "</td>";
    }
  }
  return html + "</tr></table>\n" + html_element(R"(p class="soft")", gate_note(found));
}

std::string advice_as_html(const DeadlockCase& found) {
  std::string items;
  for (const Advice& advice : advise(found)) {
    items += "<li>" + html_text(advice.text);
    for (const auto& [words, sql] : instructions_for(found, advice)) {
      items += html_element("p", words) + html_element("pre", sql);
    }
    items += html_element("p", trial_in_words(advice)) + "</li>\n";
  }
  if (items.empty()) {
    return "";
  }
  const std::string cause =
      found.only_waits ? "" : "<h3>Why</h3>\n" + html_element("p", diagnose(found).cause);
  return cause + "<h3>How to fix it</h3>\n<ul>" + items + "</ul>\n";
}

std::string deadlock_as_html(const DeadlockCase& found) {
  return cycle_as_svg(found) + timeline_as_html(found) + parties_as_html(found) +
         advice_as_html(found);
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
{}<style>{}</style></head>
<body>
{}
</body></html>
)",
                     html_element("title", title), page_style, body);
}

}  // namespace unknot::tool
