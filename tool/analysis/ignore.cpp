#include "analysis/ignore.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <fnmatch.h>

#include <unknot/error.hpp>

#include "sql/normalised.hpp"
#include "sql/tags.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {

IgnoreRule::IgnoreRule(const std::string& text)
    : field_(lower_case(text.substr(0, text.find(':')))),
      pattern_(text.substr(text.find(':') + 1)) {
  if ((field_ != "app" && field_ != "tag" && field_ != "sql") || field_.size() + 1 >= text.size()) {
    throw UsageError{
        {.message = fmt::format("--ignore cannot read \"{}\"", text),
         .hint = "Write app:NAME, tag:KEY=VALUE or sql:PATTERN, with * for any text."}};
  }
}

bool IgnoreRule::matches(const std::string& application,
                         const std::vector<const Statement*>& statements) const {
  if (field_ == "app") {
    return fits(application);
  }
  return std::ranges::any_of(statements, [&](const auto& statement) {
    if (field_ == "sql") {
      const std::string& sql = *statement->sql;
      return fits(sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1)) || fits(normalised_sql(sql));
    }
    return std::ranges::any_of(comment_tags(*statement->sql),
                               [&](const auto& tag) { return fits(tag.first + '=' + tag.second); });
  });
}

bool IgnoreRule::fits(const std::string& text) const {
  return fnmatch(pattern_.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace unknot::tool
