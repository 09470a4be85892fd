#include "record/roles.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

bool changes_schema(const SeenStep& step) {
  return step.shape().kind == SqlShape::Kind::definition ||
         (step.shape().kind == SqlShape::Kind::clean_up && !step.shape().words.starts({"delete"}));
}

/// Resets a sequence, or switches triggers off or on.
bool assists_clean_up(const SeenStep& step) {
  const StatementWords& words = step.shape().words;
  return words.starts({"alter sequence"}) || (words.starts({"select"}) && words.has("setval")) ||
         (words.starts({"alter table"}) &&
          (words.has("disable trigger") || words.has("enable trigger") || words.has("restart")));
}

/// It empties or drops tables before it locks anything else, and then at most fills them again.
bool only_cleans_up(std::span<const SeenStep> steps) {
  bool has_emptied = false;
  for (const SeenStep& step : steps) {
    const SqlShape::Kind kind = step.shape().kind;
    // Among statements sent together, the first is charged with what cannot be placed.
    const bool is_idle = step.shape().words.starts({"set"}) ||
                         (kind <= SqlShape::Kind::read && !step.may_write && step.locks.empty());
    if (is_idle || assists_clean_up(step)) {
      continue;
    }
    has_emptied = has_emptied || kind == SqlShape::Kind::clean_up;
    if (!has_emptied || kind > SqlShape::Kind::clean_up) {
      return false;
    }
  }
  return has_emptied;
}

}  // namespace

/// Nobody else can see these until the transaction ends.
Tables tables_made_by(std::span<const SeenStep> steps) {
  Tables made;
  for (const SeenStep& step : steps) {
    for (const KnownTable* table : step.tables) {
      const auto is_creation = [&](const Lock& lock) {
        return lock.table == table->name &&
               lock.mode == static_cast<int>(TableLock::access_exclusive);
      };
      if (table->is_new && step.shape().words.starts({"create"}) &&
          std::ranges::any_of(step.locks, is_creation)) {
        made.insert(table->name);
      }
    }
  }
  return made;
}

Sample::Role role_of(std::span<const SeenStep> steps, const Tables& in_use) {
  if (only_cleans_up(steps)) {
    return Sample::Role::scaffolding;
  }
  if (std::ranges::none_of(steps, changes_schema)) {
    return Sample::Role::application;
  }
  const auto meets_data = [&](const SeenStep& step) {
    // A statement that commits itself shows no table locks, but a survey will.
    if (steps.size() == 1 && step.tables.empty()) {
      return std::ranges::any_of(
                 in_use,
                 [&](const std::string& table) { return step.shape().words.mentions(table); }) ||
             !step.shape().words.starts({"create"});
    }
    return std::ranges::any_of(step.tables, [&](const KnownTable* table) {
      return !table->is_new || in_use.contains(table->name);
    });
  };
  const bool creates_tables = std::ranges::any_of(
      steps, [](const SeenStep& step) { return step.shape().words.starts({"create table"}); });
  const bool shows_no_locks =
      steps.size() > 1 &&
      std::ranges::all_of(steps, [](const SeenStep& step) { return step.tables.empty(); });
  return std::ranges::any_of(steps, meets_data) || (shows_no_locks && !creates_tables)
             ? Sample::Role::migration
             : Sample::Role::scaffolding;
}

}  // namespace unknot::tool
