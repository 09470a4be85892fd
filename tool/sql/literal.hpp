#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

/// A string constant that reads the same whatever standard_conforming_strings is.
inline std::string sql_literal(std::string_view text) {
  std::string literal = text.find('\\') == std::string_view::npos ? "'" : "E'";
  for (const char byte : text) {
    literal.append(byte == '\'' || byte == '\\' ? 2 : 1, byte);
  }
  return literal + '\'';
}

}  // namespace unknot::tool
