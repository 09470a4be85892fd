#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "report/cycle_statements.hpp"
#include "report/migration_report.hpp"
#include "report/race_report.hpp"
#include "report/record_report.hpp"
#include "report/stall_report.hpp"
#include "report/terminal.hpp"
#include "report/text.hpp"
#include "sql/folding.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

// With its line in the index, and the blank line before it, that makes 60.
constexpr std::ptrdiff_t lines_on_a_screen = 58;
constexpr std::size_t code_width = 96;

struct Detail {
  std::size_t sql_bytes;
  std::size_t sentence_length;
  std::size_t frames;  ///< that called a statement's line
  std::size_t callers;
  bool shows_code;
};

constexpr Detail all_detail{all_items, all_items, all_items, all_items, true};
constexpr std::array<Detail, 5> ever_less_detail{{{360, 600, 3, 5, true},
                                                  {270, 500, 2, 4, true},
                                                  {180, 400, 1, 3, true},
                                                  {88, 300, 0, 2, true},
                                                  {44, 190, 0, 2, false}}};

Tone tone_of(Confidence confidence) {
  return confidence == Confidence::possible ? Tone::warning : Tone::bad;
}

class FindingWriter {
 public:
  FindingWriter(const RecordFinding& finding, Detail detail, bool colour)
      : finding_(finding), detail_(detail), report_(colour) {}

  std::string write() {
    report_.verbatim("== " + title_of(finding_), tone_of(finding_.confidence));
    report_.paragraph("", shortened(basis_of(finding_), detail_.sentence_length));
    for (const DeadlockParty& party : finding_.deadlock.cycle) {
      write_party(party);
    }
    report_.advice(finding_.deadlock);
    const ReportList callers = callers_of(finding_.callers, detail_.callers);
    // A lone caller is the transaction above.
    if (!callers.items.empty() && (finding_.callers.size() > 1 || is_full())) {
      report_.heading(callers.title);
      for (const std::string& caller : callers.items) {
        report_.verbatim("  - " + on_a_line(caller, 200));
      }
    }
    if (is_full()) {
      write_steps("The order of steps", finding_.deadlock.timeline);
      write_steps("The whole transactions, with their recorded values", finding_.recorded_steps);
    }
    return report_.str();
  }

 private:
  [[nodiscard]] bool is_full() const { return detail_.sql_bytes == all_items; }

  [[nodiscard]] std::string on_a_line(std::string_view text, std::size_t width) const {
    return shortened(on_one_line(text), is_full() ? all_items : width);
  }

  void write_party(const DeadlockParty& party) {
    report_.heading(on_a_line(party_in_words(finding_, party), 100));
    for (const CycleStatement& statement : statements_in_cycle(finding_.deadlock, party)) {
      for (const std::string& lock : statement.locks) {
        report_.verbatim("  " + on_a_line(lock, 160));
      }
      for (const std::string& cause :
           detail_.shows_code ? statement.causes : std::vector<std::string>{}) {
        report_.verbatim("    " + on_a_line(cause, 160));
      }
      write_line(statement.step->site);
      write_sql("    ", statement.step->sql);
      const CallSite& site = statement.step->site;
      if (site.helper_frames > 0 && detail_.frames > 0) {
        report_.verbatim("    sent by " + line_in_words(*site.stack.front()));
      }
      write_callers(frames_above(statement.step->site));
    }
  }

  void write_callers(const std::vector<std::string>& frames) {
    if (frames.size() > 1 && frames == last_frames_) {
      report_.verbatim("    called as above");
      return;
    }
    for (const std::string& frame : frames) {
      report_.verbatim("    called from " + frame);
    }
    last_frames_ = frames;
  }

  /// A place is never cut or broken, so that an editor can open it.
  void write_line(const CallSite& site) {
    if (site.line() == nullptr) {
      return;
    }
    const std::string place = on_one_line(site.place());
    const std::string code =
        detail_.shows_code ? on_a_line(site.line()->text(), code_width - 2) : "";
    if (width_of(place) + 2 + width_of(code) <= code_width || code.empty()) {
      report_.verbatim("    " + place + (code.empty() ? "" : "  " + code), Tone::warning);
    } else {
      report_.verbatim("    " + line_in_words(*site.line()), Tone::warning);
      report_.verbatim("      " + code, Tone::warning);
    }
  }

  void write_sql(std::string_view indent, const std::string& sql) {
    if (is_full()) {
      report_.whole_sql(indent, sql);
    } else {
      report_.paragraph(indent, folded_sql(sql, detail_.sql_bytes));
    }
  }

  [[nodiscard]] std::vector<std::string> frames_above(const CallSite& site) const {
    std::vector<std::string> frames;
    for (std::size_t depth = site.helper_frames + 1;
         depth < site.stack.size() && frames.size() < detail_.frames; ++depth) {
      frames.push_back(line_in_words(*site.stack[depth]));
    }
    return frames;
  }

  void write_steps(std::string_view title, const std::vector<TimelineStep>& steps) {
    report_.heading(title);
    for (const TimelineStep& step : steps) {
      const bool waits = step.effect != TimelineStep::Effect::done;
      report_.verbatim("  " + on_one_line(fmt::format(
                                  "{} {}{} {}", finding_.deadlock.sessions.at(step.session).name,
                                  step.name, waits ? " waits" : "", step.site.place())));
      write_sql("    ", step.sql);
    }
  }

  const RecordFinding& finding_;
  Detail detail_;
  TextReport report_;
  std::vector<std::string> last_frames_;
};

}  // namespace

std::string finding_as_text(const RecordFinding& finding, TextStyle style) {
  if (style.is_full) {
    return FindingWriter{finding, all_detail, style.colour}.write();
  }
  std::string text;
  for (const Detail& detail : ever_less_detail) {
    text = FindingWriter{finding, detail, style.colour}.write();
    if (std::ranges::count(text, '\n') <= lines_on_a_screen) {
      break;
    }
  }
  return text;
}

std::string record_as_text(const RecordResult& result, TextStyle style) {
  TextReport index{style.colour};
  std::string findings;
  for (const RecordFinding& finding : result.findings) {
    if (!finding.is_accepted) {
      index.verbatim(title_of(finding), tone_of(finding.confidence));
      findings += '\n' + finding_as_text(finding, style);
    }
  }
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    if (!race.is_accepted) {
      index.verbatim(title_of(race), tone_of(race.confidence));
      findings += '\n' + race_as_text(race, style);
    }
  }
  for (const Stall& stall : result.stalls) {
    if (!stall.is_accepted) {
      index.verbatim("stall " + stall.id + ": " + subject_of(stall), Tone::warning);
      findings += '\n' + stall_as_text(stall, style);
    }
  }
  TextReport ending{style.colour};
  for (const auto& [title, items] : lists_of(result, style.is_full ? all_items : 6)) {
    ending.list(title, items);
  }
  if (const std::string hint = hint_on_lines(result); !hint.empty()) {
    ending.heading(hint, Tone::plain);
  }
  ending.heading(summary_of(result));
  ending.paragraph("", coverage_of(result));
  const std::string migration =
      result.migration ? migration_as_text(*result.migration, style) + '\n' : "";
  return migration + index.str() + findings + (findings.empty() ? "" : "\n") + ending.str();
}

}  // namespace unknot::tool
