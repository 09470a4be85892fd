#include "sql/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

SqlToken::Kind kind_of(const PgQuery__ScanToken& token) {
  using Kind = SqlToken::Kind;
  switch (token.token) {
    case PG_QUERY__TOKEN__IDENT:
    case PG_QUERY__TOKEN__UIDENT:
      return Kind::word;
    case PG_QUERY__TOKEN__SCONST:
    case PG_QUERY__TOKEN__USCONST:
    case PG_QUERY__TOKEN__BCONST:
    case PG_QUERY__TOKEN__XCONST:
      return Kind::string;
    case PG_QUERY__TOKEN__ICONST:
    case PG_QUERY__TOKEN__FCONST:
      return Kind::number;
    case PG_QUERY__TOKEN__PARAM:
      return Kind::parameter;
    case PG_QUERY__TOKEN__SQL_COMMENT:
    case PG_QUERY__TOKEN__C_COMMENT:
      return Kind::comment;
    default:
      return token.keyword_kind == PG_QUERY__KEYWORD_KIND__NO_KEYWORD ? Kind::symbol : Kind::word;
  }
}

/// The scanner is version 15's, which refuses 1_000 and 0xFF. Zeros keep every token in its place.
std::string with_plain_numbers(std::string sql) {
  bool in_word = false;
  bool in_number = false;
  for (char& byte : sql) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = std::isalnum(code) != 0 || byte == '_';
    in_number = is_plain && (in_number || (!in_word && std::isdigit(code) != 0));
    in_word = is_plain || code >= 0x80 || byte == '$' || byte == '\\';
    byte = in_number ? '0' : byte;
  }
  return sql;
}

/// The scanner counts characters, from 1.
std::size_t line_of_character(std::string_view sql, int position) {
  std::size_t line = 0;
  for (std::size_t at = 0; at < sql.size() && position > 1; ++at) {
    const bool continues_character = (static_cast<unsigned char>(sql[at]) & 0xC0U) == 0x80U;
    position -= continues_character ? 0 : 1;
    line += sql[at] == '\n' ? 1U : 0U;
  }
  return line;
}

}  // namespace

std::string SqlToken::word() const {
  if (!text.starts_with('"')) {
    return lower_case(std::string{text});
  }
  std::string name;
  for (std::size_t at = 1; at + 1 < text.size(); at += text[at] == '"' ? 2U : 1U) {
    name += text[at];
  }
  return name;
}

SqlScan scan_sql(std::string_view sql) {
  const PgQueryScanResult scanned = pg_query_scan(with_plain_numbers(std::string{sql}).c_str());
  SqlScan scan;
  if (scanned.error != nullptr) {
    const std::string_view message = scanned.error->message;
    scan.error = message.substr(0, message.find(" at or near"));
    scan.error_line = line_of_character(sql, scanned.error->cursorpos);
  } else {
    PgQuery__ScanResult* unpacked = pg_query__scan_result__unpack(
        nullptr, scanned.pbuf.len, reinterpret_cast<const std::uint8_t*>(scanned.pbuf.data));
    const std::span tokens{unpacked->tokens, unpacked->n_tokens};
    for (std::size_t index = 0; index < tokens.size(); ++index) {
      // The scanner's own ends are wrong for U&'' and U&"".
      const std::string_view upto =
          index + 1 < tokens.size()
              ? sql.substr(0, static_cast<std::size_t>(tokens[index + 1]->start))
              : sql;
      const std::string_view text = upto.substr(static_cast<std::size_t>(tokens[index]->start));
      scan.tokens.push_back(
          {kind_of(*tokens[index]), text.substr(0, text.find_last_not_of(" \t\n\r\f") + 1),
           tokens[index]->keyword_kind >= PG_QUERY__KEYWORD_KIND__TYPE_FUNC_NAME_KEYWORD});
    }
    pg_query__scan_result__free_unpacked(unpacked, nullptr);
  }
  pg_query_free_scan_result(scanned);
  return scan;
}

std::vector<std::string> sql_words(std::string_view sql) {
  std::vector<std::string> words;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == SqlToken::Kind::word) {
      words.push_back(token.word());
    }
  }
  return words;
}

std::optional<std::string> first_placeholder(std::string_view sql) {
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const SqlToken& before = tokens[at - 1];
    const SqlToken& token = tokens[at];
    const bool follows_value = before.text == ")" || before.text == "]" ||
                               (before.kind != SqlToken::Kind::symbol && !before.is_reserved);
    if (token.kind == SqlToken::Kind::parameter || (token.text == "?" && !follows_value)) {
      return std::string{token.text};
    }
    const bool is_glued = at + 1 < tokens.size() && token.text.end() == tokens[at + 1].text.begin();
    if ((token.text == ":" || token.text == "%") && is_glued && !follows_value &&
        before.text != "[") {
      return std::string{token.text.begin(), tokens[at + 1].text.end()};
    }
  }
  return std::nullopt;
}

std::vector<std::string_view> split_statements(const std::vector<SqlToken>& tokens) {
  std::vector<std::string_view> statements;
  bool is_open = false;
  int parentheses = 0;
  int blocks = 0;  // BEGIN ATOMIC, and each CASE within it, runs to an END
  std::string previous;
  for (const SqlToken& token : tokens) {
    if (token.kind == SqlToken::Kind::comment) {
      continue;
    }
    const std::string text =
        token.kind == SqlToken::Kind::string ? "" : lower_case(std::string{token.text});
    if (text == ";" && parentheses <= 0 && blocks == 0) {
      is_open = false;
      parentheses = 0;
      continue;
    }
    if (text == "(" || text == ")") {
      parentheses += text == "(" ? 1 : -1;
    } else if ((text == "atomic" && previous == "begin") || (text == "case" && blocks > 0)) {
      ++blocks;
    } else if (text == "end" && blocks > 0) {
      --blocks;
    }
    previous = text;
    if (!is_open) {
      statements.push_back(token.text);
      is_open = true;
    }
    statements.back() = {statements.back().begin(), token.text.end()};
  }
  return statements;
}

}  // namespace unknot::tool
