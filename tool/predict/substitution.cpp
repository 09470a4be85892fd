#include "predict/substitution.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sql/constants.hpp"
#include "sql/literal.hpp"
#include "sql/statement_kind.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

// Which also bounds its nesting.
constexpr std::size_t longest_document = 10'000;

/// Follows a statement's tokens, to tell which column a constant is compared with or inserted into.
class ColumnHint {
 public:
  void pass(const SqlToken& token) {
    const std::string text = token.kind == SqlToken::Kind::string ? "" : token.word();
    if (text == "(" || text == ")") {
      depth_ += text == "(" ? 1 : -1;
      position_ = depth_ == 0 ? 0 : position_;
    } else if (text == "," && depth_ == 1) {
      ++position_;
    } else if (text == "insert" || text == "values") {
      part_ = text == "insert" ? Part::columns : Part::values;
    } else if (text == "where" || text == "from" || text == "select" || text == "conflict" ||
               text == "limit" || text == "offset") {
      part_ = Part::other;
      compared_ = text == "limit" || text == "offset" ? text : "";
    } else if (text.starts_with('=') || text == "in" || text == "between") {
      compared_ = previous_;
    } else if (part_ == Part::columns && depth_ == 1 && token.kind == SqlToken::Kind::word) {
      columns_.push_back(text);
    }
    previous_ = token.kind == SqlToken::Kind::word ? text : "";
  }

  [[nodiscard]] std::string column() const {
    return part_ == Part::values && position_ < columns_.size() ? columns_[position_] : compared_;
  }

 private:
  enum class Part { other, columns, values };

  Part part_ = Part::other;
  int depth_ = 0;
  std::size_t position_ = 0;
  std::vector<std::string> columns_;
  std::string previous_;
  std::string compared_;
};

struct Surroundings {
  const StatementWords& words;
  std::size_t step;
  std::string column;
};

/// 0 if the constant is unlikely to be this one.
int likelihood(const Substitution& change, const Surroundings& around) {
  constexpr int faint = 1;
  constexpr int like_a_reference = 5;
  constexpr int same_column = 8;
  const int locked_here = change.step == around.step ? 2 : 0;
  if (change.table.empty()) {
    return locked_here > 0 ? faint + locked_here : 0;
  }
  if (around.column == change.column && around.words.mentions(change.table)) {
    return same_column + locked_here;
  }
  if (around.words.has("set_config") || around.words.starts({"set"})) {
    return faint;  // the tenant, for row-level security
  }
  const std::string column = lower_case(around.column);
  const std::string stem = lower_case(change.table.substr(change.table.rfind('.') + 1, 4));
  if (!change.is_key || column == "limit" || column == "offset") {
    return 0;
  }
  if (column.find(stem) != std::string::npos) {
    return like_a_reference + locked_here;
  }
  if (column.empty() || column.ends_with("id")) {
    return faint + locked_here;
  }
  return around.words.mentions(change.table) ? 0 : locked_here;
}

std::string substituted(const std::string& value, const Surroundings& around,
                        const std::vector<Substitution>& changes);

/// A member's name stands in for a column.
void substitute_in(nlohmann::ordered_json& document, const Surroundings& around,
                   const std::vector<Substitution>& changes) {
  if (document.is_structured()) {
    for (const auto& member : document.items()) {
      const std::string column = document.is_object() ? member.key() : around.column;
      substitute_in(member.value(), {around.words, around.step, column}, changes);
    }
  } else if (document.is_string()) {
    document = substituted(document.get<std::string>(), around, changes);
  } else if (document.is_number()) {
    const std::string changed = substituted(document.dump(), around, changes);
    const auto number = nlohmann::ordered_json::parse(changed, nullptr, false);
    document = number.is_number() ? number : nlohmann::ordered_json(changed);
  }
}

std::string substituted_in_json(const std::string& value, const Surroundings& around,
                                const std::vector<Substitution>& changes) {
  const auto original = nlohmann::ordered_json::parse(value);
  auto document = original;
  substitute_in(document, around, changes);
  return document == original ? value : document.dump();
}

std::string substituted(const std::string& value, const Surroundings& around,
                        const std::vector<Substitution>& changes) {
  std::string best = value;
  int best_likelihood = 0;
  for (const Substitution& change : changes) {
    if (const int score = change.from == value ? likelihood(change, around) : 0;
        score > best_likelihood) {
      best_likelihood = score;
      best = change.to;
    }
  }
  const bool is_braced = value.starts_with('{') && value.ends_with('}');
  if (best_likelihood > 0 || !(is_braced || value.starts_with('['))) {
    return best;
  }
  if (value.size() <= longest_document && nlohmann::ordered_json::accept(value)) {
    return substituted_in_json(value, around, changes);
  }
  if (!is_braced) {
    return value;
  }
  std::vector<std::string> elements;
  for (const std::string& element : array_elements(value)) {
    const bool is_quoted = element.size() > 1 && element.starts_with('"') && element.ends_with('"');
    elements.push_back(
        is_quoted ? '"' + substituted(element.substr(1, element.size() - 2), around, changes) + '"'
                  : substituted(element, around, changes));
  }
  return fmt::format("{{{}}}", fmt::join(elements, ","));
}

}  // namespace

std::string substitute(const std::string& sql, std::size_t step,
                       const std::vector<Substitution>& changes) {
  const StatementWords words{sql};
  ColumnHint hint;
  std::string result;
  const char* copied = sql.data();
  for (const SqlToken& token : scan_sql(sql).tokens) {
    hint.pass(token);
    if (token.kind != SqlToken::Kind::number && token.kind != SqlToken::Kind::string) {
      continue;
    }
    const std::string value = value_of_constant(token);
    const std::string changed = substituted(value, {words, step, hint.column()}, changes);
    if (changed != value) {
      const bool stays_number = token.kind == SqlToken::Kind::number && !changed.empty() &&
                                changed.find_first_not_of("0123456789.") == std::string::npos;
      result.append(copied, token.text.data());
      result += stays_number ? changed : sql_literal(changed);
      copied = token.text.data() + token.text.size();
    }
  }
  return result + copied;
}

}  // namespace unknot::tool
