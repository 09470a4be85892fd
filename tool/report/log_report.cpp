#include "report/log_report.hpp"

#include <array>
#include <ranges>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "diagnosis/diagnosis.hpp"
#include "report/cycle_drawing.hpp"
#include "report/cycle_statements.hpp"
#include "report/json.hpp"
#include "report/log_wording.hpp"
#include "report/record_report.hpp"
#include "report/terminal.hpp"
#include "report/text.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t longest_logged_sql = 300;

void add_deadlock_group(TextReport& report, const DeadlockGroup& group) {
  report.heading(group_title(group), Tone::bad);
  report.cycle(group.example);
  for (const auto& [label, text] : group_facts(group)) {
    report.paragraph(fmt::format("  {:<14}", label), text);
  }
  if (group.finding) {
    return;  // which knows better
  }
  std::string_view label = "fix";
  for (const Advice& advice : advise(group.example)) {
    report.paragraph(fmt::format("  {:<14}", std::exchange(label, "")), advice.text);
    report.sql(std::string(18, ' '), advice.example);
  }
}

std::string waiting_statement(const WaitGroup& group) {
  const std::string place = on_one_line(group.site.place());
  return place + (place.empty() ? "" : ": ") +
         shortened(on_one_line(group.sql), longest_logged_sql);
}

/// Each finding once, in the order of the groups.
RecordResult matched_findings(const LogSummary& summary) {
  RecordResult result;
  for (const DeadlockGroup& group : summary.deadlocks) {
    if (group.finding &&
        std::ranges::count(result.findings, group.finding->id, &RecordFinding::id) == 0) {
      result.findings.push_back(*group.finding);
    }
  }
  return result;
}

void add_wait_groups(TextReport& report, const std::vector<WaitGroup>& waits) {
  if (waits.empty()) {
    return;
  }
  report.heading("Lock waits, by total time");
  for (const WaitGroup& group : waits | std::views::take(most_groups_shown)) {
    report.paragraph(
        "  - ", fmt::format("{} in {}, the longest {} for {}", waited_in_words(group, group.total),
                            counted(group.count, "wait"), duration_in_words(group.longest),
                            lock_in_words(group.lock)));
    report.paragraph("      ", waiting_statement(group));
  }
  report.paragraph("  ", hidden_groups_note(waits.size()));

  std::vector<WaitGroup> longest(std::min<std::size_t>(waits.size(), 5));
  std::ranges::partial_sort_copy(waits, longest, std::greater{}, &WaitGroup::longest,
                                 &WaitGroup::longest);
  report.heading("The longest lock waits");
  for (const WaitGroup& group : longest) {
    report.paragraph("  - ", fmt::format("{} for {}, at {}", waited_in_words(group, group.longest),
                                         lock_in_words(group.lock),
                                         group.time ? time_in_words(*group.time) : group.origin));
    report.paragraph("      ", waiting_statement(group));
  }
}

/// In UTC, unless the log's zone is not known.
nlohmann::ordered_json log_time_as_json(const std::optional<LogTime>& time) {
  if (!time) {
    return nullptr;
  }
  const std::string text = iso_time(time->instant());
  return time->offset ? text : text.substr(0, text.size() - 1);
}

nlohmann::ordered_json counts_as_json(const LogCounts& counts) {
  return {{"deadlocks", counts.deadlocks},
          {"lock_waits", counts.lock_waits},
          {"lock_timeouts", counts.lock_timeouts},
          {"nowait_failures", counts.nowait_failures},
          {"serialization_failures", counts.serialization_failures}};
}

nlohmann::ordered_json group_as_json(const DeadlockGroup& group) {
  constexpr std::array shapes{"whole", "partial", "unknown"};
  return {{"count", group.count},
          {"caught", group.caught},
          {"shape", shapes.at(static_cast<std::size_t>(group.shape))},
          {"first", log_time_as_json(group.span.first)},
          {"last", log_time_as_json(group.span.last)},
          {"likely_cause", likely_cause(group)},
          {"origin", group.origin},
          {"locations", locations_as_json(sites_of(group.example))},
          {"finding", group.finding ? Json(group.finding->id) : Json{}},
          {"example", deadlock_as_json(group.example)}};
}

nlohmann::ordered_json group_as_json(const WaitGroup& group) {
  return {{"count", group.count},
          {"unfinished", group.unfinished},
          {"total_seconds", json_seconds(group.total)},
          {"longest_seconds", json_seconds(group.longest)},
          {"lock", lock_as_json(group.lock)},
          {"sql", text_or_null(group.sql)},
          {"locations", locations_as_json(group.site.stack.empty() ? std::vector<CallSite>{}
                                                                   : std::vector{group.site})},
          {"time", log_time_as_json(group.time)},
          {"origin", group.origin}};
}

}  // namespace

std::string log_as_text(const LogSummary& summary, bool colour) {
  TextReport report{colour};
  report.heading(log_headline(summary) + '.',
                 summary.totals.deadlocks > 0 ? Tone::bad : Tone::good);
  report.paragraph("", log_overview(summary));
  for (const DeadlockGroup& group : summary.deadlocks | std::views::take(most_groups_shown)) {
    add_deadlock_group(report, group);
  }
  if (const std::string note = hidden_groups_note(summary.deadlocks.size()); !note.empty()) {
    report.heading(note, Tone::plain);
  }
  add_wait_groups(report, summary.waits);
  report.list("Notes", log_notes(summary));
  std::string text = report.str();
  for (const RecordFinding& finding : matched_findings(summary).findings) {
    text += '\n' + finding_as_text(finding, {.colour = colour});
  }
  return text;
}

nlohmann::ordered_json log_as_json(const LogSummary& summary) {
  Json document{{"totals", counts_as_json(summary.totals)},
                {"complete", summary.is_complete},
                {"files", summary.files},
                {"first", log_time_as_json(summary.span.first)},
                {"last", log_time_as_json(summary.span.last)},
                {"deadlock_groups", Json::array()},
                {"wait_groups", Json::array()},
                {"notes", log_notes(summary)}};
  document["totals"]["deadlock_shapes"] =
      summary.deadlock_shapes ? Json(*summary.deadlock_shapes) : Json{};
  for (const DeadlockGroup& group : summary.deadlocks) {
    document["deadlock_groups"].push_back(group_as_json(group));
  }
  for (const WaitGroup& group : summary.waits) {
    document["wait_groups"].push_back(group_as_json(group));
  }
  if (summary.has_recording) {
    document["findings"] = record_as_json(matched_findings(summary)).at("findings");
  }
  return document;
}

std::string log_as_dot(const LogSummary& summary) {
  std::vector<TitledDeadlock> cycles;
  for (const DeadlockGroup& group : summary.deadlocks | std::views::take(most_groups_shown)) {
    cycles.push_back({group_title(group), &group.example});
  }
  return cycles_as_dot(log_headline(summary), cycles);
}

}  // namespace unknot::tool
