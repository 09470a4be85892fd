#include "report/race_report.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/html.hpp"
#include "report/json.hpp"
#include "report/record_wording.hpp"
#include "report/terminal.hpp"
#include "sql/folding.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t sql_bytes_of_a_turn = 170;
constexpr std::size_t sql_bytes_of_a_fix = 500;
constexpr std::size_t most_race_callers = 5;

constexpr const char* as_raced_label = "The rows as they ended";

const char* in_turn_label(const Race& race) {
  return race.would_stop ? "The rows one after the other, if the second then gives up"
                         : "The rows one after the other";
}

std::string unshown_note(const Race& race) {
  return race.unshown_turns == 0 ? ""
                                 : fmt::format("{} left out. --save writes them all.",
                                               counted(race.unshown_turns, "other step") +
                                                   (race.unshown_turns == 1 ? " is" : " are"));
}

std::string where_in_words(const RaceFix::Change& change) {
  return change.where + (change.site.line() != nullptr ? " (" + change.site.place() + "):" : ":");
}

void write_turn(const Race& race, std::size_t turn, bool is_full, TextReport& report) {
  const RaceTurn& step = race.timeline[turn];
  const bool is_key =
      turn == race.read || turn == race.write || turn == race.rival_write || !step.answer.empty();
  const std::string lead =
      on_one_line(fmt::format("{} {}:", race.sessions.at(step.session), step.name));
  const std::string sql = is_full ? step.sql : folded_sql(step.sql, sql_bytes_of_a_turn);
  const CodeLine* code = is_key || is_full ? step.site.line() : nullptr;
  if (code == nullptr) {
    report.paragraph("  " + lead + ' ', sql);
  } else {
    const auto is_here = [&](const RaceTurn& other) { return other.site.place() == code->place(); };
    const bool is_new = std::ranges::none_of(std::span{race.timeline}.first(turn), is_here);
    report.verbatim("  " + lead + ' ' + on_one_line(code->place()), Tone::warning);
    if (is_new && !code->text().empty()) {
      report.verbatim("      " + shortened(on_one_line(code->text()), 92), Tone::warning);
    }
    report.paragraph("      ", sql);
  }
  if (const std::string part = part_of(race, turn); !part.empty()) {
    report.paragraph("      -> ", part, Tone::warning);
  }
}

void write_rows(const char* label, const std::vector<std::string>& rows, TextReport& report) {
  if (!rows.empty()) {
    report.heading(label);
  }
  for (const std::string& row : rows) {
    report.paragraph("  ", row);
  }
}

std::string turns_as_html(const Race& race) {
  std::string html = "<h3>The order of steps</h3>\n<table><tr><th>step</th>" +
                     html_element("th", race.sessions[0]) + html_element("th", race.sessions[1]);
  for (std::size_t turn = 0; turn < race.timeline.size(); ++turn) {
    const RaceTurn& step = race.timeline[turn];
    const bool shows_code =
        (turn == race.read || turn == race.write) && step.site.line() != nullptr;
    const std::string cell = (shows_code ? excerpt_as_html(*step.site.line())
                                         : html_element(R"(p class="place")", step.site.place())) +
                             html_element("pre", folded_sql(step.sql, sql_bytes_of_a_fix)) +
                             html_element(R"(div class="bad")", part_of(race, turn));
    html += fmt::format("</tr>\n<tr>{}<td>{}</td><td>{}</td>", html_element("th", step.name),
                        step.session == 0 ? cell : "", step.session == 1 ? cell : "");
  }
  return html + "</tr></table>\n" + html_element(R"(p class="soft")", unshown_note(race));
}

std::string rows_as_html(const char* label, const std::vector<std::string>& rows) {
  return rows.empty()
             ? ""
             : "<div>" + html_element("h4", label) +
                   html_element("pre", fmt::format("{}", fmt::join(rows, "\n"))) + "</div>";
}

Json fix_as_json(const RaceFix& fix, const FixInWords& words) {
  Json changes = Json::array();
  for (const RaceFix::Change& change : fix.changes) {
    changes.push_back(
        {{"where", change.where},
         {"location", change.site.line() != nullptr ? location_as_json(change.site) : Json{}},
         {"sql", change.sql}});
  }
  return {{"kind", kind_name(fix.kind)},
          {"text", words.text},
          {"changes", changes},
          {"orders_run", fix.orders_run},
          {"brings_deadlock", fix.brings_deadlock}};
}

Json race_as_json(const Race& race) {
  Json timeline = Json::array();
  for (const RaceTurn& turn : race.timeline) {
    timeline.push_back({{"session", race.sessions.at(turn.session)},
                        {"step", turn.name},
                        {"sql", turn.sql},
                        {"origin", text_or_null(turn.site.place())},
                        {"answer", text_or_null(turn.answer)},
                        {"waits", turn.waits}});
  }
  Json fixes = Json::array();
  const std::vector<FixInWords> words = fixes_in_words(race);
  for (const RaceFix& fix : race.fixes | std::views::reverse) {
    fixes.push_back(fix_as_json(fix, words.at(fixes.size())));
  }
  return {{"id", race.id},
          {"confidence", confidence_name(race.confidence)},
          {"kind", kind_name(race.kind)},
          {"title", subject_of(race)},
          {"table", text_or_null(race.table)},
          {"column", text_or_null(race.column)},
          {"locations", locations_as_json(sites_of(race))},
          {"basis", basis_of(race)},
          {"cause", cause_of(race)},
          {"damage", text_or_null(race.damage)},
          {"rows", {{"raced", race.rows_as_raced}, {"serial", race.rows_in_turn}}},
          {"timeline", timeline},
          {"fixes", fixes},
          {"accepted", race.is_accepted},
          {"saved_as", text_or_null(race.saved_as)},
          {"callers", callers_as_json(race.callers)}};
}

}  // namespace

std::string race_as_text(const Race& race, TextStyle style) {
  TextReport report{style.colour};
  report.verbatim("== " + title_of(race),
                  race.confidence == Confidence::possible ? Tone::warning : Tone::bad);
  report.paragraph("", race.damage, Tone::strong);
  report.paragraph("", basis_of(race));
  report.heading("The order of steps");
  for (std::size_t turn = 0; turn < race.timeline.size(); ++turn) {
    write_turn(race, turn, style.is_full, report);
  }
  report.paragraph("  ", unshown_note(race));
  write_rows(as_raced_label, race.rows_as_raced, report);
  write_rows(in_turn_label(race), race.rows_in_turn, report);
  report.heading("Why");
  report.paragraph("  ", cause_of(race));
  report.heading("How to fix it");
  for (const FixInWords& fix : fixes_in_words(race)) {
    report.paragraph("  - ", fix.text);
    for (const RaceFix::Change& change : fix.changes) {
      report.paragraph("    ", where_in_words(change));
      if (style.is_full || change.sql.size() <= sql_bytes_of_a_fix) {
        report.sql("      ", change.sql + ';');
      } else {
        report.paragraph("      ", folded_sql(change.sql, sql_bytes_of_a_fix));
      }
    }
    report.paragraph("    ", fix.trial);
  }
  if (race.callers.size() > 1) {
    const ReportList callers =
        callers_of(race.callers, style.is_full ? all_items : most_race_callers);
    report.list(callers.title, callers.items);
  }
  return report.str();
}

std::string race_as_html(const Race& race) {
  std::string fixes;
  for (const FixInWords& fix : fixes_in_words(race)) {
    fixes += "<li>" + html_text(fix.text);
    for (const RaceFix::Change& change : fix.changes) {
      fixes += html_element("p", where_in_words(change)) + html_element("pre", change.sql + ';');
    }
    fixes += html_element("p", fix.trial) + "</li>\n";
  }
  const ReportList callers = callers_of(race.callers, all_items);
  return fmt::format(R"(<section id="{}"><h2>{} {}</h2>)", html_text(race.id),
                     badge_of(race.confidence), html_text(subject_of(race))) +
         html_element("p", race.damage) +
         html_element(R"(p class="soft")", race.id + ". " + basis_of(race)) +
         R"(<div class="parties">)" + rows_as_html(as_raced_label, race.rows_as_raced) +
         rows_as_html(in_turn_label(race), race.rows_in_turn) + "</div>\n" + turns_as_html(race) +
         "<h3>Why</h3>\n" + html_element("p", cause_of(race)) + "<h3>How to fix it</h3>\n<ul>" +
         fixes + "</ul>\n" + html_list(callers.title, callers.items) + "</section>\n";
}

Json races_as_json(const std::vector<Race>& races) {
  Json all = Json::array();
  for (const Race& race : races) {
    all.push_back(race_as_json(race));
  }
  return all;
}

}  // namespace unknot::tool
