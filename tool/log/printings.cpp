#include "log/printings.hpp"

#include <algorithm>

namespace unknot::tool::logs {
namespace {

constexpr std::size_t longest_traceback = 400;
constexpr std::size_t most_printings = 20;

bool holds_any(std::string_view text, std::initializer_list<std::string_view> signs) {
  return std::ranges::any_of(signs,
                             [&](auto sign) { return text.find(sign) != std::string_view::npos; });
}

/// Its first wait, with the processes and the lock. Empty if the client left the cycle out.
std::string first_wait_in(const Entry& entry) {
  const auto wait =
      search({Phrase::waits_for}, entry.detail.empty() ? entry.message : entry.detail);
  std::string values;
  for (const std::string_view value : wait.value_or(Match{}).values) {
    values += value;
  }
  return values;
}

}  // namespace

Printing Printing::of(const LabelledLine& line, bool is_chained) {
  std::string style{line.prefix.substr(0, 200)};
  std::erase_if(style, is_digit);
  return {.style = std::move(style),
          .names_exception = holds_any(line.prefix, {"Error", "Exception", "errors.", "PG::"}) ||
                             holds_any(line.text, {"(PG::"}),
          .is_chained = is_chained || chains_errors(line.prefix)};
}

bool chains_errors(std::string_view line) {
  return holds_any(line.substr(0, 80),
                   {"Caused by", "direct cause of the", "During handling of the", "[cause]",
                    "parent: ", "original: ", "driverError: ", "MessageText: ", "    message: "});
}

void Printings::start(const Entry& error, const Printing& printing) {
  styles_ = {printing.style};
  last_line_ = error.line;
}

bool Printings::absorb(Entry& error, const Entry& next, const Printing& printing) {
  if (next.kind != error.kind || next.source != error.source || styles_.contains(printing.style) ||
      next.line > last_line_ + longest_traceback || styles_.size() == most_printings) {
    return false;
  }
  const std::string wait = first_wait_in(error);
  const std::string next_wait = first_wait_in(next);
  const bool is_later =
      error.time && next.time && next.time->clock - error.time->clock > std::chrono::seconds{1};
  const bool is_same = !wait.empty() && !next_wait.empty()
                           ? wait == next_wait
                           : printing.is_chained || (printing.names_exception && !is_later);
  if (!is_same) {
    return false;
  }
  if (wait.empty() && !next_wait.empty()) {
    error.message = next.message;
    error.detail = next.detail;
    error.context = next.context;
  }
  styles_.insert(printing.style);
  last_line_ = next.line;
  return true;
}

}  // namespace unknot::tool::logs
