#include "sql/folding.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include <fmt/core.h>

#include "sql/tokens.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

using TokenRun = std::span<const SqlToken>;

constexpr std::size_t no_limit = std::string::npos;
constexpr std::size_t deepest_shown = 12;

/// In bytes.
struct FoldLimits {
  std::size_t list;
  std::size_t value;
  bool drops_joins;
  std::size_t clause;
};

constexpr std::array<FoldLimits, 7> ever_shorter{{{no_limit, no_limit, false, no_limit},
                                                  {100, 60, false, no_limit},
                                                  {45, 30, false, no_limit},
                                                  {45, 30, true, no_limit},
                                                  {25, 20, true, 120},
                                                  {10, 20, true, 60},
                                                  {10, 12, true, 32}}};

std::string cut_at(std::string text, std::size_t most) {
  if (text.size() <= most) {
    return text;
  }
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U) {
    --most;  // not within a character
  }
  return text.substr(0, most) + "...";
}

std::string keyword_of(const SqlToken& token) {
  return token.kind == SqlToken::Kind::word ? lower_case(std::string{token.text}) : "";
}

bool is_join_word(const SqlToken& token) {
  static const std::set<std::string> words{"left",  "right", "inner",   "full",
                                           "cross", "outer", "natural", "join"};
  return words.contains(keyword_of(token));
}

bool starts_clause(TokenRun run, std::size_t at) {
  static const std::set<std::string> words{
      "select", "from", "where", "set",   "values", "returning", "order",  "group", "having",
      "limit",  "for",  "union", "using", "insert", "conflict",  "offset", "with"};
  const bool is_call = at + 1 < run.size() && run[at + 1].text == "(";  // left(text, 3)
  if (at == 0 || run[at - 1].text == ".") {
    return false;
  }
  return words.contains(keyword_of(run[at])) ||
         (is_join_word(run[at]) && !is_join_word(run[at - 1]) &&
          (!is_call || keyword_of(run[at]) == "join"));
}

int nesting_change(const SqlToken& token) {
  if (token.text == "(" || token.text == "[") {
    return 1;
  }
  return token.text == ")" || token.text == "]" ? -1 : 0;
}

/// Each part but the first begins where `begins` holds, outside any brackets.
std::vector<TokenRun> parts_in(TokenRun run, bool (*begins)(TokenRun, std::size_t)) {
  std::vector<TokenRun> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < run.size(); ++at) {
    if (depth == 0 && at > start && begins(run, at)) {
      parts.push_back(run.subspan(start, at - start));
      start = at;
    }
    depth += nesting_change(run[at]);
  }
  parts.push_back(run.subspan(start));
  return parts;
}

class Folder {
 public:
  explicit Folder(FoldLimits limits) : limits_(limits) {}

  [[nodiscard]] std::string statement(TokenRun run, std::size_t depth) const {
    if (run.empty() || depth > deepest_shown) {
      return run.empty() ? "" : "...";
    }
    std::string text;
    std::size_t joins = 0;
    const auto end_joins = [&] {
      text += joins > 0 ? fmt::format(" [{} join{}]", joins, joins > 1 ? "s" : "") : "";
      joins = 0;
    };
    for (const TokenRun part : parts_in(run, starts_clause)) {
      if (limits_.drops_joins && !text.empty() && is_join_word(part.front())) {
        ++joins;
        continue;
      }
      end_joins();
      text += (text.empty() ? "" : " ") + clause(part, depth);
    }
    end_joins();
    return text;
  }

 private:
  [[nodiscard]] std::string clause(TokenRun run, std::size_t depth) const {
    const std::string keyword = keyword_of(run.front());
    const bool names_tables = keyword == "from" || keyword == "for" || keyword == "with" ||
                              keyword == "using" || keyword == "truncate" || keyword == "lock";
    const auto items =
        parts_in(run, [](TokenRun all, std::size_t at) { return all[at].text == ","; });
    std::string text;
    for (std::size_t shown = 0; shown < items.size(); ++shown) {
      const std::string item = words(items[shown], depth);
      if (!names_tables && items.size() > 1 && text.size() + item.size() > limits_.list) {
        const std::size_t left = items.size() - shown;
        if (shown == 0 && (keyword == "select" || keyword == "returning")) {
          return fmt::format("{} [{} columns]", run.front().text, left);
        }
        return shown == 0 ? fmt::format("{}, [{} more]", item, left - 1)
                          : fmt::format("{}, [{} more]", text, left);
      }
      text += item;
    }
    const bool has_query = std::ranges::any_of(
        run.subspan(1), [](const SqlToken& token) { return keyword_of(token) == "select"; });
    return has_query ? text : cut_at(text, limits_.clause);
  }

  [[nodiscard]] std::string words(TokenRun run, std::size_t depth) const {
    std::string text;
    for (std::size_t at = 0; at < run.size(); ++at) {
      const SqlToken& token = run[at];
      text += at > 0 && run[at - 1].text.end() != token.text.begin() ? " " : "";
      const bool is_long =
          token.kind == SqlToken::Kind::string && token.text.size() > limits_.value;
      text += is_long ? cut_at(std::string{token.text}, limits_.value) + token.text.back()
                      : std::string{token.text};
      if (nesting_change(token) > 0) {
        std::size_t close = at + 1;
        for (int open = 1; close < run.size() && (open += nesting_change(run[close])) > 0;) {
          ++close;
        }
        text += statement(run.subspan(at + 1, close - at - 1), depth + 1);
        text += close < run.size() ? run[close].text : "";
        at = close;
      }
    }
    return text;
  }

  FoldLimits limits_;
};

}  // namespace

std::string folded_sql(std::string_view sql, std::size_t most) {
  std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  std::erase_if(tokens, [](const SqlToken& one) { return one.kind == SqlToken::Kind::comment; });
  std::string text{sql};
  for (const FoldLimits& limits : tokens.empty() ? std::span<const FoldLimits>{} : ever_shorter) {
    text = Folder{limits}.statement(tokens, 0);
    if (text.size() <= most) {
      break;
    }
  }
  // FROM and WHERE are worth a longer line.
  return cut_at(text, most * 2);
}

}  // namespace unknot::tool
