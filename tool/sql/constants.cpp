#include "sql/constants.hpp"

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

std::vector<std::string> array_elements(std::string_view value) {
  if (!value.starts_with('{') || !value.ends_with('}')) {
    return {};
  }
  std::vector<std::string> elements(1);
  bool is_quoted = false;
  for (const char byte : value.substr(1, value.size() - 2)) {
    is_quoted = is_quoted != (byte == '"' && !elements.back().ends_with('\\'));
    if (byte == ',' && !is_quoted) {
      elements.emplace_back();
    } else {
      elements.back() += byte;
    }
  }
  return elements;
}

std::vector<std::string> constants_in(std::string_view sql) {
  std::vector<std::string> constants;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind != SqlToken::Kind::number && token.kind != SqlToken::Kind::string) {
      continue;
    }
    const std::string value = value_of_constant(token);
    const std::vector<std::string> elements = array_elements(value);
    if (elements.empty()) {
      constants.push_back(value);
    }
    for (std::string element : elements) {
      std::erase(element, '"');
      constants.push_back(element);
    }
  }
  return constants;
}

}  // namespace unknot::tool
