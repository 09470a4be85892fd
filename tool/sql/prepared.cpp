#include "sql/prepared.hpp"

#include <fmt/core.h>

#include "sql/clauses.hpp"
#include "sql/literals.hpp"

namespace unknot::tool {
namespace {

/// The items in the brackets that may follow the statement's name.
std::vector<std::string> list_after_name(const Clauses& statement) {
  std::vector<std::string> items;
  if (statement.word(2) == "(") {
    const std::string_view brackets = statement.text(2, 3);
    const Clauses list{brackets.substr(1, brackets.size() - 2)};
    for (const auto& [from, to] : list.items(0, list.size())) {
      items.emplace_back(list.text(from, to));
    }
  }
  return items;
}

}  // namespace

void PreparedStatements::learn(std::string_view sql) {
  const Clauses statement{sql};
  const std::size_t body = statement.find({"as"}, 2) + 1;
  if (statement.word(0) == "prepare" && body < statement.size()) {
    by_name_[std::string{statement.word(1)}] = {std::string{statement.text(body, statement.size())},
                                                list_after_name(statement)};
  }
}

std::optional<std::string> PreparedStatements::expanded(std::string_view sql) const {
  const Clauses statement{sql};
  const auto named = by_name_.find(statement.word(1));
  if (statement.word(0) != "execute" || named == by_name_.end()) {
    return std::nullopt;
  }
  const Prepared& prepared = named->second;
  const std::vector<std::string> arguments = list_after_name(statement);
  const std::vector<Literal> literals = literals_in(prepared.sql);
  return with_literals(prepared.sql, literals,
                       [&](std::size_t number) -> std::optional<std::string> {
                         const std::size_t parameter = literals[number].parameter;
                         if (parameter == 0 || parameter > arguments.size()) {
                           return std::nullopt;
                         }
                         const bool has_type = parameter <= prepared.types.size();
                         return fmt::format("({}){}", arguments[parameter - 1],
                                            has_type ? "::" + prepared.types[parameter - 1] : "");
                       });
}

}  // namespace unknot::tool
