#include "sql/shape.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t longest_cached_sql = 2'000;

SqlShape::Kind control_kind(const StatementWords& words) {
  using Kind = SqlShape::Kind;
  if (words.begins()) {
    return Kind::begin;
  }
  if (words.ends() || words.starts({"prepare transaction"})) {
    return words.starts({"rollback", "abort"}) ? Kind::rollback : Kind::commit;
  }
  if (words.starts({"savepoint", "release"})) {
    return words.starts({"release"}) ? Kind::release : Kind::savepoint;
  }
  return words.starts({"rollback"}) && words.has("to") ? Kind::rollback_to : Kind::other;
}

SqlShape::Kind shape_kind(const StatementWords& words) {
  using Kind = SqlShape::Kind;
  if (const Kind control = control_kind(words); control != Kind::other) {
    return control;
  }
  if (words.starts({"set local", "set constraints", "set transaction"})) {
    return Kind::read;
  }
  if (words.starts({"set", "reset", "prepare", "deallocate", "discard"}) ||
      (words.starts({"select"}) && words.has("set_config false"))) {
    return Kind::setting;
  }
  if (words.starts({"truncate", "drop"}) || (words.starts({"delete"}) && !words.has("where"))) {
    return Kind::clean_up;
  }
  if (words.starts({"create", "alter", "comment", "grant", "revoke", "vacuum", "analyze", "reindex",
                    "cluster"}) &&
      !words.starts({"create temp", "create temporary"})) {
    return Kind::definition;
  }
  if (words.starts({"insert"}) || (words.starts({"copy"}) && !words.has("to"))) {
    return Kind::insert;
  }
  const bool reads = words.starts({"select", "with", "show", "values", "table", "copy", "listen",
                                   "unlisten", "notify"}) &&
                     !words.has("nextval") && !words.has("setval") && !words.has("into");
  return reads ? Kind::read : Kind::other;
}

/// Scanning costs far more than this does.
std::string without_numbers(std::string_view sql) {
  std::string key;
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

std::string normalised_sql(std::string_view sql) {
  using Kind = SqlToken::Kind;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> contractions{
      {{" - ?", " ?"}, {" ?, ?", " ?"}, {" (?, ?", " (?"}, {" (?), (?)", " (?)"}}};
  std::string text;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == Kind::comment || token.text == ";") {
      continue;
    }
    const bool is_glued = token.text == "," || token.text == ")" || token.text == "." ||
                          text.ends_with('(') || text.ends_with('.');
    text += is_glued ? "" : " ";
    if (token.kind == Kind::word || token.kind == Kind::symbol) {
      text += token.word();
    } else {
      text += '?';
    }
    for (const auto& [longer, shorter] : contractions) {
      const bool is_sign = longer == " - ?";
      if (text.ends_with(longer) && text.size() > longer.size() &&
          (!is_sign ||
           std::string_view{"=<>,+-*/"}.find(text[text.size() - 5]) != std::string_view::npos)) {
        text.replace(text.size() - longer.size(), longer.size(), shorter);
      }
    }
  }
  return text.empty() ? text : text.substr(1);
}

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

SqlShape::SqlShape(std::string_view sql)
    : words(sql),
      kind(shape_kind(words)),
      text(normalised_sql(sql)),
      is_unsafe(
          words.reaches_beyond_database() || words.has("pg_terminate_backend") ||
          words.has("pg_cancel_backend") ||
          words.starts({"commit prepared", "rollback prepared", "reassign", "drop owned"}) ||
          (words.starts({"grant", "revoke"}) && (!words.has("on") || words.has("database"))) ||
          (words.starts({"copy"}) && !words.has("stdin") && !words.has("stdout")) ||
          (words.starts({"do"}) && copies_to_host(sql))) {
  if (kind == Kind::savepoint || kind == Kind::release || kind == Kind::rollback_to) {
    savepoint = sql_words(sql).back();
    text.erase(std::min(text.rfind(' '), text.size()));  // drivers number them
  }
}

std::shared_ptr<const SqlShape> ShapeCache::shape_of(std::string_view sql) {
  if (sql.size() > longest_cached_sql) {
    return std::make_shared<SqlShape>(sql);
  }
  if (by_text_.size() == capacity_) {
    by_text_.clear();
  }
  std::shared_ptr<const SqlShape>& shape = by_text_[without_numbers(sql)];
  if (!shape) {
    shape = std::make_shared<SqlShape>(sql);
  }
  return shape;
}

}  // namespace unknot::tool
