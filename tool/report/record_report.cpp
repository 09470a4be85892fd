#include "report/record_report.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/cycle_drawing.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/text.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_listed = 6;

struct ReportList {
  std::string_view title;
  std::vector<std::string> items;
};

void shorten_list(ReportList& list) {
  if (const std::size_t all = list.items.size(); all > most_listed) {
    list.items.resize(most_listed);
    list.items.back() =
        fmt::format("and {} more, which --format json lists", all + 1 - most_listed);
  }
}

std::string gap_in_words(const Gap& gap) {
  using Kind = Gap::Kind;
  static const std::map<Kind, std::string_view> sentences{
      {Kind::connection_ended, "A connection was ended: {}."},
      {Kind::locks_unread, "Some locks could not be read: {}"},
      {Kind::wal_unread, "Some of the WAL could not be read: {}"},
      {Kind::recording_too_large, "The recording stopped at 4 GiB. Record less at a time."},
      {Kind::too_many_row_locks,
       "Only the first 100,000 row locks of a transaction were compared."},
      {Kind::unlogged_table, "Row locks in the unlogged table {} cannot be seen."},
      {Kind::not_replayed, "A transaction was not replayed, because {}. So its keys are unknown."},
      {Kind::out_of_time, "The time ran out before all was analysed. Raise --timeout."},
      {Kind::too_many_cycles,
       "There were too many ways to form a cycle for all to be tried. Fix what was found, or "
       "record less at a time."}};
  return fmt::format(fmt::runtime(sentences.at(gap.kind)), gap.subject);
}

std::string summary_of(const RecordResult& result) {
  std::vector<std::string> parts;
  for (const Confidence level :
       {Confidence::confirmed, Confidence::predicted, Confidence::possible}) {
    const auto count = std::ranges::count_if(result.findings, [&](const RecordFinding& finding) {
      return finding.confidence == level && !finding.is_accepted;
    });
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, confidence_name(level)));
    }
  }
  if (!parts.empty()) {
    return fmt::format("Deadlocks: {}.", fmt::join(parts, ", "));
  }
  if (!result.gaps.empty()) {
    return "The analysis is incomplete, so a deadlock is not ruled out.";
  }
  return result.findings.empty() ? "No deadlock was found in what ran."
                                 : "No new deadlock was found in what ran.";
}

std::string title_of(const RecordFinding& finding) {
  return fmt::format("{} {}{}: {}", confidence_name(finding.confidence), finding.id,
                     finding.involves_ddl ? ", with a schema change" : "",
                     headline(finding.deadlock));
}

std::string source_in_words(const TransactionSource& source) {
  std::vector<std::string> parts{"ran " + counted(source.runs, "time")};
  if (!source.application.empty()) {
    parts.push_back("application " + source.application);
  }
  for (const auto& [key, value] : source.tags) {
    parts.push_back(fmt::format("{}={}", key, value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> notes_on(const RecordFinding& finding) {
  std::vector<std::string> notes{finding.basis};
  for (const TransactionSource& source : finding.sources) {
    notes.push_back(fmt::format("{}: {}", source.session, source_in_words(source)));
  }
  if (!finding.saved_as.empty()) {
    notes.push_back(fmt::format("Saved as {}, which holds real values.", finding.saved_as));
  }
  return notes;
}

ReportList callers_of(const RecordFinding& finding) {
  const bool has_accepted = std::ranges::any_of(finding.callers, &Caller::is_accepted);
  ReportList list{has_accepted ? "New callers, which the baseline does not accept" : "Callers", {}};
  for (const Caller& caller : finding.callers) {
    if (!caller.is_accepted) {
      list.items.push_back(
          fmt::format("{}: locks in {}; {}", caller.id,
                      shortened(caller.tables.empty() ? "no table" : listed(caller.tables), 120),
                      source_in_words(caller.source)));
    }
  }
  shorten_list(list);
  return list;
}

std::string in_one_line(const RecordFinding& finding) {
  std::vector<std::string> statements;
  statements.reserve(finding.deadlock.cycle.size());
  for (const DeadlockParty& party : finding.deadlock.cycle) {
    statements.push_back(
        shortened(finding.deadlock.timeline.at(party.waits_for.step.value_or(0)).sql, 60));
  }
  return fmt::format("{}: {}", finding.id, fmt::join(statements, "  against  "));
}

std::vector<ReportList> lists_of(const RecordResult& result) {
  ReportList breaches{"Against the declared order", {}};
  ReportList accepted{"Accepted by the baseline", {}};
  ReportList scaffolding{"With the tests' own set-up and clean-up (these fail nothing)", {}};
  for (const OrderBreach& breach : result.breaches) {
    (breach.is_accepted ? accepted : breaches)
        .items.push_back(fmt::format("{}: {} is locked after {}: first {}, then {} ({})", breach.id,
                                     breach.taken, breach.held, shortened(breach.held_by_sql, 200),
                                     shortened(breach.taken_by_sql, 200),
                                     source_in_words(breach.source)));
  }
  for (const RecordFinding& finding : result.findings) {
    if (finding.is_accepted) {
      accepted.items.push_back(in_one_line(finding));
    }
  }
  std::ranges::transform(result.scaffolding, std::back_inserter(scaffolding.items), in_one_line);
  shorten_list(scaffolding);
  return {breaches,
          {"In the declared order, but never seen", result.unseen_order_entries},
          accepted,
          scaffolding,
          {"Not seen", gaps_in_words(result)}};
}

std::string coverage_of(const RecordResult& result) {
  return fmt::format("Covered {} of {} on {}{}.", counted(result.transactions, "transaction"),
                     counted(result.shapes, "shape"), counted(result.tables.size(), "table"),
                     result.ignored > 0 ? fmt::format(", and ignored {}", result.ignored) : "");
}

nlohmann::ordered_json source_as_json(const TransactionSource& source) {
  return {{"session", source.session},
          {"application_name", source.application},
          {"tags", source.tags},
          {"runs", source.runs}};
}

nlohmann::ordered_json findings_as_json(const std::vector<RecordFinding>& findings) {
  auto all = nlohmann::ordered_json::array();
  for (const RecordFinding& finding : findings) {
    auto sources = nlohmann::ordered_json::array();
    std::ranges::transform(finding.sources, std::back_inserter(sources), source_as_json);
    auto callers = nlohmann::ordered_json::array();
    for (const Caller& caller : finding.callers) {
      callers.push_back({{"id", caller.id},
                         {"accepted", caller.is_accepted},
                         {"tables", caller.tables},
                         {"application_name", caller.source.application},
                         {"tags", caller.source.tags},
                         {"runs", caller.source.runs}});
    }
    all.push_back({{"id", finding.id},
                   {"confidence", confidence_name(finding.confidence)},
                   {"basis", finding.basis},
                   {"involves_ddl", finding.involves_ddl},
                   {"accepted", finding.is_accepted},
                   {"saved_as", text_or_null(finding.saved_as)},
                   {"transactions", sources},
                   {"callers", callers},
                   {"deadlock", deadlock_as_json(finding.deadlock)}});
  }
  return all;
}

}  // namespace

std::vector<std::string> gaps_in_words(const RecordResult& result) {
  std::vector<std::string> sentences;
  std::ranges::transform(result.gaps, std::back_inserter(sentences), gap_in_words);
  return sentences;
}

const char* confidence_name(Confidence confidence) {
  return std::array{"confirmed", "predicted", "possible"}.at(static_cast<std::size_t>(confidence));
}

std::string record_as_text(const RecordResult& result, bool colour) {
  TextReport report{colour};
  for (const RecordFinding& finding : result.findings) {
    if (!finding.is_accepted) {
      report.heading("== " + title_of(finding),
                     finding.confidence == Confidence::possible ? Tone::warning : Tone::bad);
      for (const std::string& note : notes_on(finding)) {
        report.paragraph("", note);
      }
      report.deadlock(finding.deadlock);
      const ReportList callers = callers_of(finding);
      report.list(callers.title, callers.items);
    }
  }
  for (const auto& [title, items] : lists_of(result)) {
    report.list(title, items);
  }
  report.heading(summary_of(result));
  report.paragraph("", coverage_of(result));
  return report.str();
}

nlohmann::ordered_json record_as_json(const RecordResult& result) {
  auto breaches = nlohmann::ordered_json::array();
  for (const OrderBreach& breach : result.breaches) {
    breaches.push_back({{"id", breach.id},
                        {"accepted", breach.is_accepted},
                        {"held", breach.held},
                        {"held_by_sql", breach.held_by_sql},
                        {"taken", breach.taken},
                        {"taken_by_sql", breach.taken_by_sql},
                        {"transaction", source_as_json(breach.source)}});
  }
  return {{"findings", findings_as_json(result.findings)},
          {"scaffolding", findings_as_json(result.scaffolding)},
          {"order_violations", breaches},
          {"coverage",
           {{"transactions", result.transactions},
            {"ignored", result.ignored},
            {"shapes", result.shapes},
            {"tables", result.tables}}},
          {"unseen_order_entries", result.unseen_order_entries},
          {"gaps", gaps_in_words(result)},
          {"complete", result.gaps.empty()}};
}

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
  std::string body = html_element("h1", summary_of(result)) +
                     html_element(R"(p class="soft")", coverage_of(result));
  for (const RecordFinding& finding : result.findings) {
    if (!finding.is_accepted) {
      body += html_element(R"(h2 class="bad")", title_of(finding)) +
              html_list("", notes_on(finding)) + deadlock_as_html(finding.deadlock);
      const ReportList callers = callers_of(finding);
      body += html_list(callers.title, callers.items);
    }
  }
  for (const auto& [title, items] : lists_of(result)) {
    body += html_list(title, items);
  }
  return html_page(summary_of(result), body);
}

}  // namespace unknot::tool
