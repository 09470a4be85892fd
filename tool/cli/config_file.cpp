#include "cli/config_file.hpp"

#include <optional>
#include <sstream>

#include <fmt/core.h>

#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

/// Nothing, if it has a string with # or an escape in it, one that does not end, or a table.
std::optional<std::string> without_comment(std::string_view line) {
  char quote = '\0';
  std::size_t end = 0;
  for (; end < line.size() && line[end] != '#'; ++end) {
    const char byte = line[end];
    if ((quote == '"' && byte == '\\') || (quote == '\0' && byte == '{')) {
      return std::nullopt;
    }
    if (byte == quote) {
      quote = '\0';
    } else if (quote == '\0' && (byte == '"' || byte == '\'')) {
      quote = byte;
    }
  }
  const std::string_view code = line.substr(0, end);
  return quote == '\0'
             ? std::optional{std::string{code.substr(0, code.find_last_not_of(" \t") + 1)}}
             : std::nullopt;
}

}  // namespace

UsageError bad_config(const std::string& path, const std::string& why) {
  return UsageError{{.message = fmt::format("{}: {}", path, why),
                     .hint = R"(Write a line for each flag, such as: fail-on = "confirmed")"}};
}

std::string plain_config(const std::string& path) {
  std::istringstream lines{load_text_file(path)};
  std::string plain;
  bool is_in_list = false;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::optional<std::string> code = without_comment(line);
    if (!code) {
      throw bad_config(
          path, fmt::format("line {} has a table, an open quote, or # or \\ in quotes", number));
    }
    if (code->empty()) {
      continue;
    }
    const std::size_t value = code->find_first_not_of(" \t", code->find('=') + 1);
    const bool opens = value != std::string::npos && code->at(value) == '[';
    if (!is_in_list &&
        (value == std::string::npos || (!opens && code->find('=') == std::string::npos))) {
      throw bad_config(path, fmt::format("line {} has no value", number));
    }
    is_in_list = (is_in_list || opens) && !code->ends_with(']');
    plain += *code + (is_in_list ? "" : "\n");
  }
  if (is_in_list) {
    throw bad_config(path, "a list has no closing bracket");
  }
  return plain;
}

}  // namespace unknot::tool
