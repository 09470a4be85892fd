#include "migration/safe_form.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "sql/clauses.hpp"
#include "sql/rewrite.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

using Script = std::vector<std::string>;

/// As PostgreSQL would name a constraint: "seat_n_key".
std::string name_from(std::string_view table, std::string_view columns, std::string_view ending) {
  constexpr std::size_t longest_stem = 45;
  std::string name;
  for (const char byte : fmt::format("{}_{}_", table, columns)) {
    const bool is_letter = std::isalnum(static_cast<unsigned char>(byte)) != 0;
    if (is_letter || (!name.empty() && !name.ends_with('_'))) {
      name += is_letter ? static_cast<char>(std::tolower(static_cast<unsigned char>(byte))) : '_';
    }
  }
  return name.substr(0, longest_stem) + std::string{ending};
}

/// The actions of one ALTER TABLE, each as statements that scan under a weak lock.
class TableAlteration {
 public:
  explicit TableAlteration(const Clauses& clauses)
      : clauses_(clauses),
        first_action_(
            clauses.find({"add", "alter", "drop", "validate", "set", "rename", "attach"}, 3)),
        lead_(clauses.text(0, first_action_)) {
    std::size_t name = clauses.word(2) == "if" ? 4 : 2;
    name += clauses.word(name) == "only" ? 1U : 0U;
    table_ = clauses.text(name, first_action_);
  }

  Script script() {
    for (const auto& [from, to] : clauses_.items(first_action_, clauses_.size())) {
      const bool is_split =
          clauses_.word(from) == "add" ? split_constraint(from, to) : split_not_null(from, to);
      if (!is_split) {
        alter(clauses_.text(from, to));
      }
    }
    return std::move(script_);
  }

 private:
  void alter(std::string_view action) { script_.push_back(fmt::format("{} {}", lead_, action)); }

  void add_and_validate(const std::string& name, std::string_view definition) {
    alter(fmt::format("ADD CONSTRAINT {} {} NOT VALID", name, definition));
    alter("VALIDATE CONSTRAINT " + name);
  }

  bool split_constraint(std::size_t from, std::size_t to) {
    const bool is_named = clauses_.word(from + 1) == "constraint";
    const std::size_t start = from + (is_named ? 3 : 1);
    const std::string_view kind = clauses_.word(start);
    const std::size_t bracket = clauses_.find({"("}, start);
    const std::string_view columns = clauses_.text(bracket, bracket + 1);
    const auto name_or = [&](std::string_view ending) {
      return is_named ? std::string{clauses_.text(from + 2, start)}
                      : name_from(clauses_.word(first_action_ - 1), columns, ending);
    };
    if ((kind == "check" || kind == "foreign") && clauses_.word(to - 1) != "valid") {
      add_and_validate(name_or(kind == "check" ? "check" : "fkey"), clauses_.text(start, to));
      return true;
    }
    if ((kind == "unique" || kind == "primary") && bracket + 1 == to) {
      const std::string name = name_or(kind == "unique" ? "key" : "pkey");
      script_.push_back(
          fmt::format("CREATE UNIQUE INDEX CONCURRENTLY {} ON {} {}", name, table_, columns));
      alter(fmt::format("ADD CONSTRAINT {0} {1} USING INDEX {0}", name,
                        clauses_.text(start, bracket)));
      return true;
    }
    return false;
  }

  /// A valid CHECK lets SET NOT NULL skip its scan.
  bool split_not_null(std::size_t from, std::size_t to) {
    if (to < from + 5 || clauses_.word(to - 3) != "set" || clauses_.word(to - 1) != "null") {
      return false;
    }
    const std::string_view column = clauses_.text(to - 4, to - 3);
    const std::string name = name_from(clauses_.word(first_action_ - 1), column, "is_filled");
    add_and_validate(name, fmt::format("CHECK ({} IS NOT NULL)", column));
    alter(clauses_.text(from, to));
    alter("DROP CONSTRAINT " + name);
    return true;
  }

  const Clauses& clauses_;
  std::size_t first_action_;
  std::string_view lead_;
  std::string_view table_;
  Script script_;
};

/// For a statement that scans or rewrites under its own lock.
Script without_long_lock(const std::string& sql) {
  const Clauses clauses{sql};
  const std::size_t index = clauses.find({"index", "table"});
  const bool builds_an_index =
      (clauses.word(0) == "create" && clauses.word(index) == "index" && index <= 2) ||
      (clauses.word(0) == "reindex" && index < clauses.size());
  if (builds_an_index && clauses.word(index + 1) != "concurrently") {
    return {clauses.with(index + 1, index + 1, "CONCURRENTLY")};
  }
  if (clauses.word(0) == "alter" && clauses.word(1) == "table") {
    return TableAlteration{clauses}.script();
  }
  return {refreshing_concurrently(sql).value_or(sql)};
}

Script by_itself(const std::string& sql, bool is_long) {
  const Clauses clauses{sql};
  if (clauses.word(0) == "set" && clauses.word(1) == "local") {
    return {clauses.with(1, 2, "")};
  }
  return is_long ? without_long_lock(sql) : Script{sql};
}

/// If it commits apart from what comes next, the application may find a table or a rule missing.
bool may_rely_on_atomicity(const MigrationStep& step) {
  const StatementWords words{step.statement.sql};
  return words.has("drop") || words.has("rename") ||
         words.starts({"lock", "truncate", "delete", "do", "call"}) ||
         (words.starts({"insert", "create table"}) && words.has("select"));
}

}  // namespace

SafeForm propose_safe_form(const std::vector<MigrationStep>& steps,
                           const std::vector<Hazard>& hazards) {
  std::set<std::size_t> long_steps;
  SafeForm form;
  for (const Hazard& hazard : hazards) {
    if (hazard.kind == Hazard::Kind::rewrite || hazard.kind == Hazard::Kind::scan) {
      long_steps.insert(hazard.step);
    } else if (hazard.kind == Hazard::Kind::no_lock_timeout) {
      form.statements = {"SET lock_timeout = '1s'"};
    }
  }
  const bool is_one_block =
      !steps.front().is_alone && steps.front().transaction == steps.back().transaction;
  const bool splits = !long_steps.empty() && std::ranges::none_of(steps, may_rely_on_atomicity);
  form.needs_no_transaction = splits || !is_one_block;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const MigrationStep& step = steps[number];
    if (splits) {
      std::ranges::move(by_itself(step.statement.sql, long_steps.contains(number)),
                        std::back_inserter(form.statements));
      continue;
    }
    const bool needs_block = !is_one_block && !step.is_alone;
    if (needs_block && (number == 0 || steps[number - 1].transaction != step.transaction)) {
      form.statements.emplace_back("BEGIN");
    }
    form.statements.push_back(step.statement.sql);
    if (needs_block && step.last_to_hold == number) {
      form.statements.emplace_back("COMMIT");
    }
  }
  return form;
}

}  // namespace unknot::tool
