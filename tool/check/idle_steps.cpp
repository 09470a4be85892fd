#include "check/idle_steps.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sql/statement_kind.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

/// The tables in which the step sets out to lock or write rows, unless it reports having found
/// some.
Tables tables_asked(const Catalog& catalog, const Footprint& step, const std::string& sql) {
  const StatementWords words{sql};
  const bool locks_rows = words.starts({"update", "delete", "merge"}) || words.has("for update") ||
                          words.has("key update") || words.has("for share");
  Tables asked;
  if (words.starts({"lock"}) || words.ends() || step.changes_catalog ||
      step.rows_in_new_files > 0 || (locks_rows && step.row_count.value_or(0) > 0)) {
    return asked;
  }
  for (const Lock& lock : step.locks) {
    const bool is_for_rows = lock.mode == LockMode{TableLock::row_share} ||
                             lock.mode == LockMode{TableLock::row_exclusive};
    if (is_for_rows && catalog.by_name(lock.table)->is_table()) {
      asked.insert(lock.table);
    }
  }
  // An earlier step may have taken the table's lock.
  return asked.empty() && locks_rows ? step.read : asked;
}

bool are_empty(Workspace& workspace, const Tables& tables) {
  workspace.prepare();
  return std::ranges::all_of(tables, [&](const std::string& name) {
    const Relation& table = *workspace.catalog().by_name(name);
    return table.kind != 'r' ||
           workspace.stepper().control().exec("SELECT FROM " + table.sql + " LIMIT 1").empty();
  });
}

}  // namespace

void IdleSteps::learn(std::size_t session, const std::vector<Footprint>& steps) {
  for (std::size_t number = 0; number < steps.size(); ++number) {
    Tables tables = steps[number].written;
    for (const Lock& lock : steps[number].locks) {
      if (lock.is_ordered()) {
        tables.insert(lock.table);
      }
    }
    if (!tables.empty()) {
      reached_[{session, number}].merge(tables);
    }
  }
}

bool IdleSteps::ever_reaches(std::size_t session, const Tables& tables) const {
  return std::ranges::any_of(reached_, [&](const auto& entry) {
    return entry.first.session == session &&
           std::ranges::find_first_of(entry.second, tables) != entry.second.end();
  });
}

IdleSteps::Verdict IdleSteps::judge(Workspace& workspace, const Cast& cast) const {
  Verdict verdict;
  std::map<Tables, std::vector<std::string>> starved;
  for (std::size_t index = 0; index < cast.sessions.size(); ++index) {
    Action action{cast.sources[index], 0};
    for (const SpecStep& step : cast.sessions[index].steps) {
      const Footprint& footprint = cast.alone[index].at(++action.number);
      const Tables asked = tables_asked(workspace.catalog(), footprint, step.block.sql);
      if (!asked.empty() && !reached_.contains(action)) {
        (ever_reaches(action.session, asked) ? verdict.steps : starved[asked]).push_back(step.name);
      }
    }
  }
  for (const auto& [tables, steps] : starved) {
    const std::string names = listed({tables.begin(), tables.end()});
    verdict.gaps.push_back(fmt::format(
        "{} matched no row {} and so locked none. Add the rows that the statements are meant to "
        "find: pg_dump --schema-only leaves them out.",
        listed(steps),
        are_empty(workspace, tables) ? "because there are no rows in " + names + ','
                                     : "of " + names + " in any order,"));
  }
  return verdict;
}

}  // namespace unknot::tool
