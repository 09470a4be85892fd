#include "sql/literals.hpp"

#include <cctype>
#include <charconv>

namespace unknot::tool {
namespace {

bool is_sign(const std::vector<SqlToken>& tokens, std::size_t at) {
  if (tokens[at].text != "-" || at == 0) {
    return false;
  }
  const SqlToken& before = tokens[at - 1];
  return before.kind == SqlToken::Kind::symbol && before.text != ")" && before.text != "]";
}

bool is_in_piece(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || code >= 0x80 || byte == '_' || byte == '-';
}

}  // namespace

std::string Literal::value_in(std::string_view sql) const {
  const std::string_view text = sql.substr(offset, length);
  if (!text.starts_with('\'')) {
    return std::string{text};
  }
  std::string value;
  for (std::size_t at = 1; at + 1 < text.size(); at += text[at] == '\'' ? 2U : 1U) {
    value += text[at];
  }
  return value;
}

std::vector<Literal> literals_in(std::string_view sql, const std::vector<SqlToken>& tokens) {
  using Kind = SqlToken::Kind;
  std::vector<Literal> literals;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    if (token.kind != Kind::string && token.kind != Kind::number && token.kind != Kind::parameter) {
      continue;
    }
    const bool is_number = token.kind == Kind::number;
    const char* first =
        tokens[is_number && at > 0 && is_sign(tokens, at - 1) ? at - 1 : at].text.data();
    const char* end = token.text.data() + token.text.size();
    Literal& literal =
        literals.emplace_back(Literal{static_cast<std::size_t>(first - sql.data()),
                                      static_cast<std::size_t>(end - first), 0, is_number});
    if (token.kind == Kind::parameter) {
      std::from_chars(first + 1, end, literal.parameter);
    }
  }
  return literals;
}

std::vector<Literal> literals_in(std::string_view sql) {
  return literals_in(sql, scan_sql(sql).tokens);
}

std::string with_literals(
    std::string_view sql, const std::vector<Literal>& literals,
    const std::function<std::optional<std::string>(std::size_t)>& replacement) {
  std::string changed;
  std::size_t copied = 0;
  for (std::size_t number = 0; number < literals.size(); ++number) {
    if (const auto text = replacement(number)) {
      changed += sql.substr(copied, literals[number].offset - copied);
      changed += *text;
      copied = literals[number].offset + literals[number].length;
    }
  }
  changed += sql.substr(copied);
  return changed;
}

std::vector<std::string_view> pieces_of(std::string_view value) {
  std::vector<std::string_view> pieces;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const std::size_t first = at;
    while (at < value.size() && is_in_piece(value[at])) {
      ++at;
    }
    if (at > first) {
      pieces.push_back(value.substr(first, at - first));
    }
  }
  return pieces;
}

std::string with_pieces(std::string_view value,
                        const std::function<const std::string*(std::string_view)>& replacement) {
  std::string changed;
  const char* copied = value.data();
  for (const std::string_view piece : pieces_of(value)) {
    if (const std::string* other = replacement(piece)) {
      changed.append(copied, piece.data());
      changed += *other;
      copied = piece.data() + piece.size();
    }
  }
  changed.append(copied, value.data() + value.size());
  return changed;
}

bool is_integer(std::string_view value) {
  value.remove_prefix(value.starts_with('-') ? 1 : 0);
  return !value.empty() && value.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace unknot::tool
