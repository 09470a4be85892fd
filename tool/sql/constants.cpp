#include "sql/constants.hpp"

#include <sstream>

namespace unknot::tool {

std::string value_of_constant(const SqlToken& token) {
  if (!token.text.starts_with('\'')) {
    return std::string{token.text};
  }
  std::string value;
  for (std::size_t at = 1; at + 1 < token.text.size(); at += token.text[at] == '\'' ? 2U : 1U) {
    value += token.text[at];
  }
  return value;
}

std::vector<std::string> constants_in(std::string_view sql) {
  std::vector<std::string> constants;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind != SqlToken::Kind::number && token.kind != SqlToken::Kind::string) {
      continue;
    }
    const std::string value = value_of_constant(token);
    if (!value.starts_with('{') || !value.ends_with('}')) {
      constants.push_back(value);
      continue;
    }
    std::istringstream array{value.substr(1, value.size() - 2)};
    for (std::string element; std::getline(array, element, ',');) {
      std::erase(element, '"');
      constants.push_back(element);
    }
  }
  return constants;
}

}  // namespace unknot::tool
