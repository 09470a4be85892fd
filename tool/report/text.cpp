#include "report/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "diagnosis/diagnosis.hpp"
#include "report/advice_wording.hpp"
#include "report/terminal.hpp"
#include "sql/folding.hpp"
#include "sql/tokens.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t narrowest_column = 22;
constexpr std::size_t most_lines_of_sql = 8;

std::string padded(const std::string& text, std::size_t width) {
  return text + std::string(width - std::min(width, width_of(text)), ' ');
}

/// What is in quotes stays in one word, if it is no longer than `width`.
std::vector<std::string> words_in(std::string_view text, std::size_t width) {
  constexpr std::string_view spaces = " \t\n";
  std::vector<std::string> words;
  for (std::size_t at = text.find_first_not_of(spaces); at < text.size();
       at = text.find_first_not_of(spaces, at)) {
    const std::size_t start = at;
    for (; at < text.size() && spaces.find(text[at]) == std::string_view::npos; ++at) {
      const bool follows_letter =
          at > start && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0;
      const bool opens = text[at] == '"' || (text[at] == '\'' && !follows_letter);
      const std::size_t close = opens ? text.find(text[at], at + 1) : std::string_view::npos;
      if (close != std::string_view::npos && close - at <= width && close < text.find('\n', at)) {
        at = close;
      }
    }
    words.emplace_back(text.substr(start, at - start));
  }
  return words;
}

/// A word longer than a line gets a line to itself.
std::vector<std::string> filled(const std::vector<std::string>& words, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string& word : words) {
    if (lines.empty() || width_of(lines.back()) + 1 + width_of(word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  return lines;
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  return filled(words_in(printable(text), page_width), width);
}

/// Broken only between tokens, and without comments, which a lost line break would lengthen.
std::vector<std::string> runnable_lines(const std::string& sql, std::size_t width) {
  std::vector<std::string> pieces;
  const char* previous_end = nullptr;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == SqlToken::Kind::comment) {
      continue;
    }
    if (token.text.data() != std::exchange(previous_end, token.text.end())) {
      pieces.emplace_back();
    }
    pieces.back() += token.text;
  }
  return filled(pieces, width);
}

/// Its own line breaks stay, since one may end a comment.
std::vector<std::string> sql_lines(const std::string& sql, std::size_t width) {
  std::vector<std::string> lines;
  const std::size_t room = width * (most_lines_of_sql - 2);
  std::istringstream source{sql.size() > room ? folded_sql(sql, room) : sql};
  for (std::string line; lines.size() <= most_lines_of_sql && std::getline(source, line);) {
    std::ranges::move(wrapped(shortened(line, width * most_lines_of_sql), width),
                      std::back_inserter(lines));
  }
  if (lines.size() > most_lines_of_sql) {
    lines.resize(most_lines_of_sql);
    lines.back() = "...";
  }
  return lines;
}

}  // namespace

void TextReport::heading(std::string_view text, Tone tone) {
  text_ += text_.empty() ? "" : "\n";
  paragraph("", text, tone);
}

void TextReport::paragraph(std::string_view label, std::string_view text, Tone tone) {
  std::string lead = printable(label);
  for (const std::string& part : wrapped(text, page_width - std::min(width_of(lead), page_width))) {
    line(lead, part, tone);
    lead.assign(width_of(lead), ' ');
  }
}

void TextReport::list(std::string_view title, const std::vector<std::string>& items) {
  if (!items.empty()) {
    heading(title);
  }
  for (const std::string& item : items) {
    paragraph("  - ", item);
  }
}

void TextReport::deadlock(const DeadlockCase& found) {
  timeline(found);
  for (std::size_t party = 0; party < found.cycle.size(); ++party) {
    heading(found.sessions.at(found.cycle[party].session).name);
    for (const PartyFact& fact : facts_about(found, party)) {
      paragraph(fmt::format("  {:<11}", fact.label), fact.lock);
      for (const std::string& note : fact.notes) {
        paragraph(std::string(13, ' '), note);
      }
    }
  }
  advice(found);
}

void TextReport::cycle(const DeadlockCase& found) {
  constexpr std::string_view rail = "  |     ";
  for (const DeadlockParty& party : found.cycle) {
    const bool is_first = &party == &found.cycle.front();
    line(is_first ? "  +-> " : "  |   ", printable(found.sessions.at(party.session).name),
         Tone::strong);
    const LockUse& wait = party.waits_for;
    if (const std::string place = wait.step ? found.timeline.at(*wait.step).site.place() : "";
        !place.empty()) {
      line(rail, printable(on_one_line(place)), Tone::warning);
    }
    for (const std::string& part :
         sql_lines(wait.step ? found.timeline.at(*wait.step).sql : "", page_width - rail.size())) {
      line(rail, part, Tone::plain);
    }
    line(&party == &found.cycle.back() ? "  +---- " : rail,
         printable("waits for " + lock_in_words(wait)), Tone::warning);
  }
}

void TextReport::sql(std::string_view indent, const std::string& text) {
  for (const std::string& part : runnable_lines(text, page_width - indent.size())) {
    line(indent, printable(part), Tone::good);
  }
}

void TextReport::whole_sql(std::string_view indent, const std::string& text) {
  std::istringstream source{text};
  for (std::string part; std::getline(source, part);) {
    paragraph(indent, part);
  }
}

void TextReport::verbatim(std::string_view text, Tone tone) {
  line("", printable(text), tone);
}

void TextReport::line(std::string_view lead, std::string_view text, Tone tone) {
  constexpr std::array<std::string_view, 5> codes{"", "1", "1;31", "1;32", "33"};
  const std::string_view code = colour_ ? codes.at(static_cast<std::size_t>(tone)) : "";
  text_ += code.empty() ? fmt::format("{}{}\n", lead, text)
                        : fmt::format("{}\x1b[{}m{}\x1b[0m\n", lead, code, text);
}

void TextReport::timeline(const DeadlockCase& found) {
  if (found.timeline.empty()) {
    return;
  }
  std::size_t margin = 0;
  for (const TimelineStep& step : found.timeline) {
    margin = std::max(margin, width_of(printable(step.name)) + 4);
  }
  const std::size_t column = std::max(
      (page_width - std::min(margin, page_width)) / found.sessions.size(), narrowest_column);
  std::string names;
  for (const DeadlockSession& session : found.sessions) {
    names += padded(printable(session.name) + ' ', column);
  }
  text_ += '\n';
  line(padded("", margin), names.substr(0, names.find_last_not_of(' ') + 1), Tone::strong);

  for (std::size_t turn = 0; turn < found.timeline.size(); ++turn) {
    const TimelineStep& step = found.timeline[turn];
    const std::size_t indent = margin + (column * step.session);
    std::string label = "  " + printable(step.name);
    for (const std::string& part : sql_lines(step.sql, column - 2)) {
      line(padded(std::exchange(label, ""), indent), part, Tone::plain);
    }
    if (const std::string effect = effect_in_words(found, turn); !effect.empty()) {
      line(padded("", indent), "-> " + printable(effect), Tone::warning);
    }
  }
  if (const std::string note = gate_note(found); !note.empty()) {
    heading(note, Tone::plain);
  }
}

void TextReport::advice(const DeadlockCase& found) {
  if (found.cycle.empty()) {
    return;
  }
  heading("Why");
  paragraph("  ", diagnose(found).cause);
  heading("How to fix it");
  for (const Advice& advice : advise(found)) {
    paragraph("  - ", advice.text);
    for (const Instruction& instruction : instructions_for(found, advice)) {
      paragraph("    ", instruction.words);
      sql("      ", instruction.sql);
    }
    paragraph("    ", trial_in_words(advice));
  }
}

}  // namespace unknot::tool
