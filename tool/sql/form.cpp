#include "sql/form.hpp"

#include <algorithm>
#include <cctype>

#include "sql/literals.hpp"
#include "sql/normalised.hpp"
#include "sql/parse_tree.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t longest_cached_sql = 100'000;
constexpr std::size_t most_cached_texts = 20'000;
// The parser recurses once for each of these.
constexpr std::ptrdiff_t most_operators = 2'000;

/// Scanning costs far more than this does.
std::string without_numbers(std::string_view sql) {
  std::string key;
  key.reserve(sql.size());
  bool in_name = false;
  for (const char byte : sql) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_number = std::isdigit(code) != 0 && !in_name;
    if (!is_number || !key.ends_with('0')) {
      key += is_number ? '0' : byte;
    }
    in_name = !is_number && (std::isalnum(code) != 0 || code >= 0x80 || byte == '_' || byte == '"');
  }
  return key;
}

std::string without_values(const std::vector<SqlToken>& tokens) {
  std::string key;
  for (const SqlToken& token : tokens) {
    if (token.kind != SqlToken::Kind::comment) {
      const bool is_value =
          token.kind != SqlToken::Kind::word && token.kind != SqlToken::Kind::symbol;
      key += is_value ? "?" : token.text;
      key += ' ';
    }
  }
  return key;
}

bool is_too_deep(const std::vector<SqlToken>& tokens) {
  std::ptrdiff_t operators = 0;
  std::ptrdiff_t depth = 0;
  return std::ranges::any_of(tokens, [&](const SqlToken& token) {
    const std::string_view text = token.text;
    depth += (text == "(" ? 1 : 0) - (text == ")" ? 1 : 0);
    const bool chains = token.kind == SqlToken::Kind::symbol ? text != "." : token.is_reserved;
    operators = text == "," && depth <= 1 ? 0 : operators + (chains ? 1 : 0);
    return depth + (operators / 4) > most_operators;
  });
}

/// For what the parser, which is version 15's, cannot read. Its locks still show on the server.
SqlForm form_by_words(std::string_view sql, const StatementWords& words) {
  using Kind = SqlForm::Kind;
  SqlForm form{.upserts = words.has("on conflict"), .reduced = normalised_sql(sql)};
  form.signature = form.reduced;
  if (words.starts({"create", "alter", "drop"})) {
    form.kind = Kind::definition;
    form.changes_tables = true;
  }
  return form;
}

bool reaches_outside(std::string_view sql, const StatementWords& words) {
  return words.reaches_beyond_database() || words.has("pg_terminate_backend") ||
         words.has("pg_cancel_backend") ||
         words.starts({"commit prepared", "rollback prepared", "reassign", "drop owned"}) ||
         (words.starts({"grant", "revoke"}) && (!words.has("on") || words.has("database"))) ||
         (words.starts({"copy", "do"}) && copies_to_host(sql));
}

}  // namespace

bool SqlForm::calls(std::string_view part_of_name) const {
  return std::ranges::any_of(functions, [&](const std::string& function) {
    return function.find(part_of_name) != std::string::npos;
  });
}

bool SqlForm::names(std::string_view table) const {
  return std::ranges::find(tables, table, &NamedTable::name) != tables.end();
}

std::shared_ptr<const SqlForm> FormCache::form_of(std::string_view sql) {
  const std::string text = sql.size() <= longest_cached_sql ? without_numbers(sql) : "";
  if (const auto known = by_text_.find(text); !text.empty() && known != by_text_.end()) {
    return known->second;
  }
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  // What DO does is inside its one literal.
  const bool is_block = !tokens.empty() && tokens.front().word() == "do";
  std::shared_ptr<const SqlForm>& form =
      by_tokens_[is_block ? std::string{sql} : without_values(tokens)];
  if (!form) {
    const StatementWords words{sql};
    const auto parsed =
        is_too_deep(tokens) ? std::nullopt : parse_form(sql, literals_in(sql, tokens));
    SqlForm made = parsed ? *parsed : form_by_words(sql, words);
    made.is_unsafe = reaches_outside(sql, words);
    made.hash = std::hash<std::string>{}(made.signature);
    form = std::make_shared<SqlForm>(std::move(made));
  }
  if (by_text_.size() == most_cached_texts) {
    by_text_.clear();
  }
  by_text_[text] = form;
  return form;
}

}  // namespace unknot::tool
