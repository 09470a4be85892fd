#include "sql/spec_lexer.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::tool {
namespace {

bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

bool starts_word(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

bool continues_word(char byte) {
  return starts_word(byte) || is_digit(byte) || byte == '$';
}

}  // namespace

SpecToken SpecLexer::next() {
  using Kind = SpecToken::Kind;
  skip_blanks_and_comments();
  SpecToken token{.line = line_, .column = column_};
  const auto take_while = [&](bool (*belongs)(char)) {
    return take(static_cast<std::size_t>(std::ranges::find_if_not(rest_, belongs) - rest_.begin()));
  };
  if (rest_.empty()) {
    return token;
  }
  if (rest_.front() == '{') {
    token.kind = Kind::sql;
    token.text = take_sql(token);
  } else if (rest_.front() == '"') {
    token.kind = Kind::quoted_name;
    token.text = take_quoted_name(token);
  } else if (starts_word(rest_.front())) {
    token.kind = Kind::word;
    token.text = take_while(continues_word);
  } else if (is_digit(rest_.front())) {
    token.kind = Kind::number;
    token.text = take_while(is_digit);
  } else {
    token.kind = Kind::symbol;
    token.text = take(1);
  }
  return token;
}

void SpecLexer::fail(const SpecToken& at, std::string_view problem, std::string hint) const {
  throw UsageError{{.message = fmt::format("{}:{}:{}: {}", file_, at.line, at.column, problem),
                    .hint = std::move(hint)}};
}

std::string_view SpecLexer::take(std::size_t bytes) {
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(taken.size());
  for (const char byte : taken) {
    if (byte == '\n') {
      ++line_;
      column_ = 1;
    } else if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) {
      ++column_;
    }
  }
  return taken;
}

void SpecLexer::skip_blanks_and_comments() {
  constexpr std::string_view blanks = " \t\r\f\n";
  take(rest_.find_first_not_of(blanks));
  while (rest_.starts_with('#')) {
    take(rest_.find_first_of("\r\n"));
    take(rest_.find_first_not_of(blanks));
  }
}

std::string SpecLexer::take_quoted_name(const SpecToken& start) {
  std::string name;
  while (rest_.starts_with('"')) {
    const std::size_t end = rest_.find_first_of("\"\n", 1);
    if (end == std::string_view::npos || rest_[end] == '\n') {
      fail(start, "this quoted name does not end on its line");
    }
    name += take(end + 1).substr(1);  // with the closing quote, which stays if another follows
  }
  name.pop_back();
  return name;
}

std::string SpecLexer::take_sql(const SpecToken& start) {
  const std::size_t end = rest_.find('}');
  if (end == std::string_view::npos) {
    fail(start, "this { has no }");
  }
  constexpr std::string_view blanks = " \t\r\f";  // isolationtester keeps line breaks
  std::string_view sql = take(end + 1).substr(1, end - 1);
  sql.remove_prefix(std::min(sql.find_first_not_of(blanks), sql.size()));
  return std::string{sql.substr(0, sql.find_last_not_of(blanks) + 1)};
}

}  // namespace unknot::tool
