#include "sql/tags.hpp"

#include <algorithm>
#include <charconv>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2U : 0U;
  }
  return decoded;
}

void add_tags_in(std::string_view comment, std::map<std::string, std::string>& tags) {
  for (auto equals = comment.find("='"); equals != std::string_view::npos;
       equals = comment.find("='")) {
    const std::size_t key = comment.find_last_of(" ,*", equals) + 1;
    const std::size_t end = std::min(comment.find('\'', equals + 2), comment.size());
    tags[percent_decoded(comment.substr(key, equals - key))] =
        percent_decoded(comment.substr(equals + 2, end - equals - 2));
    comment.remove_prefix(end);
  }
}

std::size_t leading_number(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::map<std::string, std::string> comment_tags(std::string_view sql) {
  std::map<std::string, std::string> tags;
  if (sql.find("/*") != std::string_view::npos) {
    for (const SqlToken& token : scan_sql(sql).tokens) {
      if (token.kind == SqlToken::Kind::comment) {
        add_tags_in(token.text, tags);
      }
    }
  }
  return tags;
}

CodeLine tagged_line(std::string_view sql) {
  std::map<std::string, std::string> tags = comment_tags(sql);
  CodeLine code{tags.contains("file") ? tags["file"] : tags["source_location"],
                leading_number(tags["line"]), tags["function"]};
  // Some put both in one tag: app/order.rb:12, or app/order.rb:12:in `pay'.
  for (std::size_t colon = code.file.find(':'); code.line == 0 && colon != std::string::npos;
       colon = code.file.find(':', colon + 1)) {
    code.line = leading_number(std::string_view{code.file}.substr(colon + 1));
    code.file.resize(code.line > 0 ? colon : code.file.size());
  }
  return code;
}

}  // namespace unknot::tool
