#include "check/function_sources.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view function_sources_sql = R"(
  SELECT proname, prosrc FROM pg_proc
  WHERE oid >= 16384 AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal')))";

using SourceWords = std::vector<std::string>;

/// With those in the body of a DO.
SourceWords words_with_bodies(std::string_view sql) {
  SourceWords words = sql_words(sql);
  if (std::ranges::count(words, "do") == 0) {
    return words;
  }
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == SqlToken::Kind::string) {
      const std::size_t quote = token.text.starts_with('$') ? token.text.find('$', 1) + 1 : 1;
      std::ranges::move(sql_words(token.text.substr(quote, token.text.size() - (2 * quote))),
                        std::back_inserter(words));
    }
  }
  return words;
}

bool has_handler(const SourceWords& words) {
  return !std::ranges::search(words, SourceWords{"exception", "when"}).empty();
}

std::ptrdiff_t count_starting(const SourceWords& words, std::string_view start) {
  return std::ranges::count_if(words,
                               [&](const std::string& word) { return word.starts_with(start); });
}

bool locks_in_a_loop(const SourceWords& words) {
  int depth = 0;
  std::string_view previous;
  for (const std::string& word : words) {
    if (word == "loop") {
      depth += previous == "end" ? -1 : 1;
    } else if (depth > 0 && word.starts_with("pg_advisory_lock")) {
      return true;
    }
    previous = word;
  }
  return false;
}

}  // namespace

FunctionSources::FunctionSources(Connection& connection) {
  for (const Row row : connection.exec(function_sources_sql)) {
    const auto [name, source] = row.as<std::string, std::string>();
    any_catches_errors_ = any_catches_errors_ || has_handler(sql_words(source));
    sources_.emplace(name, source);
  }
}

const HiddenWork& FunctionSources::hidden_in(const std::string& sql) {
  const auto [entry, is_new] = by_statement_.try_emplace(sql);
  if (!is_new) {
    return entry->second;
  }
  SourceWords words = words_with_bodies(sql);
  std::set<std::string> followed;
  for (std::size_t at = 0; at < words.size(); ++at) {
    auto [source, end] = sources_.equal_range(words[at]);
    if (source == end || !followed.insert(words[at]).second) {
      continue;
    }
    for (; source != end; ++source) {
      std::ranges::move(sql_words(source->second), std::back_inserter(words));
    }
  }
  const std::ptrdiff_t locks = count_starting(words, "pg_advisory_lock");
  const bool frees = locks > 0 && count_starting(words, "pg_advisory_unlock") > 0;
  const bool repeats = locks > 1 || locks_in_a_loop(words);
  return entry->second = {has_handler(words), frees, frees && repeats};
}

}  // namespace unknot::tool
