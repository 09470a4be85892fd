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

}  // namespace unknot::tool
