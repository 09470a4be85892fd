#include "sql/clauses.hpp"

#include <algorithm>

#include "sql/tokens.hpp"

namespace unknot::tool {

Clauses::Clauses(std::string_view sql) {
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  if (split_statements(tokens).size() != 1) {
    return;
  }
  int depth = 0;
  for (const SqlToken& token : tokens) {
    if (token.kind == SqlToken::Kind::comment || (token.text == ";" && depth == 0)) {
      continue;
    }
    if (depth == 0) {
      const bool is_name = token.kind == SqlToken::Kind::word && !token.is_reserved;
      parts_.push_back({token.text, token.word(), is_name});
    } else {
      parts_.back().text = {parts_.back().text.begin(), token.text.end()};
    }
    depth += token.text == "(" || token.text == "[" ? 1 : 0;
    depth -= token.text == ")" || token.text == "]" ? 1 : 0;
  }
}

std::string_view Clauses::word(std::size_t at) const {
  return at < size() ? std::string_view{parts_[at].word} : "";
}

bool Clauses::is_name(std::size_t at) const {
  return at < size() && parts_[at].is_name;
}

std::size_t Clauses::find(std::initializer_list<std::string_view> words, std::size_t from) const {
  for (std::size_t at = from; at < size(); ++at) {
    const bool only_looks_so = parts_[at].text.starts_with('"') ||
                               (at > 0 && (word(at - 1) == "." || word(at - 1) == "distinct"));
    if (!only_looks_so && std::ranges::count(words, word(at)) > 0) {
      return at;
    }
  }
  return size();
}

std::string_view Clauses::text(std::size_t from, std::size_t to) const {
  to = std::min(to, size());
  return from < to ? std::string_view{parts_[from].text.begin(), parts_[to - 1].text.end()} : "";
}

std::vector<std::pair<std::size_t, std::size_t>> Clauses::items(std::size_t from,
                                                                std::size_t to) const {
  std::vector<std::pair<std::size_t, std::size_t>> found;
  while (from < to) {
    found.emplace_back(from, std::min(find({","}, from), to));
    from = found.back().second + 1;
  }
  return found;
}

std::string Clauses::with(std::size_t from, std::size_t to, std::string_view other) const {
  std::string sql{text(0, from)};
  for (const std::string_view piece : {other, text(to, size())}) {
    sql += sql.empty() || piece.empty() ? "" : " ";
    sql += piece;
  }
  return sql;
}

}  // namespace unknot::tool
