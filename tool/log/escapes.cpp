#include "log/escapes.hpp"

#include <algorithm>

#include "log/labels.hpp"

namespace unknot::tool::logs {
namespace {

constexpr char escape = '\x1b';
constexpr std::size_t longest_coloured_prefix = 100;
constexpr std::string_view greps_colour = "m\x1b[K";

/// `text` starts with an escape: a colour, or a mark such as Buildkite's, which ends with a bell.
std::size_t length_of_escape(std::string_view text) {
  const char kind = text.size() > 1 ? text[1] : '\0';
  if (kind == '[') {
    return std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1;
  }
  const std::size_t bell = text.substr(0, longest_coloured_prefix).find('\a');
  return (kind == '_' || kind == ']') && bell != std::string_view::npos ? bell + 1 : 1;
}

}  // namespace

bool has_terminal_escapes(std::string_view line) {
  const std::size_t first = line.find(escape);
  if (first == std::string_view::npos) {
    return false;
  }
  const std::string_view before = line.substr(0, first);
  const bool is_in_prefix =
      first < longest_coloured_prefix && !before.starts_with('\t') && !split_at_label(before);
  return is_in_prefix || line.find(greps_colour, first) != std::string_view::npos;
}

std::string_view without_escapes(std::string_view line, std::string& scratch) {
  scratch.clear();
  for (std::size_t start = line.find(escape); start != std::string_view::npos;
       start = line.find(escape)) {
    scratch.append(line.substr(0, start));
    line.remove_prefix(start + length_of_escape(line.substr(start)));
  }
  return scratch.append(line);
}

}  // namespace unknot::tool::logs
