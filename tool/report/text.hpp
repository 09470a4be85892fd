// Reports for a terminal, 100 columns wide. Whatever goes in comes out safe to print.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

enum class Tone { plain, strong, bad, good, warning };

struct TextStyle {
  bool colour = false;
  /// Otherwise each finding is kept to one screen.
  bool is_full = false;
};

class TextReport {
 public:
  explicit TextReport(bool colour) : colour_(colour) {}

  /// After a blank line, unless it comes first.
  void heading(std::string_view text, Tone tone = Tone::strong);
  /// Wrapped, with `label` before its first line and the others indented as far.
  void paragraph(std::string_view label, std::string_view text, Tone tone = Tone::plain);
  /// Nothing, if there are no items.
  void list(std::string_view title, const std::vector<std::string>& items);
  /// The timeline, the parties and the advice.
  void deadlock(const DeadlockCase& found);
  /// Why it happens, and how to fix it.
  void advice(const DeadlockCase& found);
  /// Each party's waiting statement, down a column, with an arrow from the last back to the first.
  void cycle(const DeadlockCase& found);
  /// To be copied and run, so nothing is left out, and no line ends inside quotes.
  void sql(std::string_view indent, const std::string& text);
  /// As it was written, with its comments.
  void whole_sql(std::string_view indent, const std::string& text);
  /// Not wrapped.
  void verbatim(std::string_view text, Tone tone = Tone::plain);

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  void line(std::string_view lead, std::string_view text, Tone tone);
  void timeline(const DeadlockCase& found);

  bool colour_;
  std::string text_;
};

}  // namespace unknot::tool
