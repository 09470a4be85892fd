#include "report/likely_cause.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/core.h>

#include "report/wording.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

class Evidence {
 public:
  using Kind = LockTarget::Kind;

  explicit Evidence(const DeadlockCase& found) : found_(found) {
    for (const DeadlockParty& party : found.cycle) {
      if (const LockUse& use = party.waits_for; use.target != LockTarget{.kind = Kind::other}) {
        waits_.push_back(use);
      }
    }
  }

  [[nodiscard]] LikelyCause conclude() const {
    if (waits_.empty() || (waits_.size() == 1 && waits_[0].cause.name.empty() &&
                           waits_[0].cause.kind == LockCause::Kind::statement)) {
      return {"The log holds too little of the cycle to tell.",
              "Keep log_error_verbosity at default, and set log_lock_waits = on."};
    }
    for (const auto rule : {&Evidence::schema_change, &Evidence::upgrade, &Evidence::hidden_lock,
                            &Evidence::unique_keys}) {
      if (const std::optional<LikelyCause> cause = (this->*rule)()) {
        return *cause;
      }
    }
    return order();
  }

 private:
  [[nodiscard]] std::optional<LikelyCause> schema_change() const {
    if (statements_starting({"alter", "drop", "create", "truncate", "reindex", "refresh"}) == 0) {
      return std::nullopt;
    }
    return LikelyCause{
        "A schema change holds one table while it waits for another, against the application's "
        "order.",
        "Change one table per transaction, with a lock_timeout below deadlock_timeout."};
  }

  [[nodiscard]] std::optional<LikelyCause> upgrade() const {
    const LockTarget& first = waits_.front().target;
    const bool is_named = !first.key.empty() || first.kind == Kind::table;
    const bool is_same_thing =
        waits_.size() > 1 && is_named &&
        std::ranges::all_of(waits_, [&](const LockUse& use) { return use.target == first; });
    // With no word on the survivor's row, the same statement with the same values has to do.
    const auto& steps = found_.timeline;
    const bool is_same_statement = steps.size() == 2 && steps[0].sql == steps[1].sql &&
                                   waits_.back().target.key.empty() && count(Kind::row) == 2 &&
                                   StatementWords{steps[0].sql}.has("for update") &&
                                   steps[0].sql.find('$') == std::string::npos;
    if (!is_same_thing && !is_same_statement) {
      return std::nullopt;
    }
    if (first.kind == Kind::row) {
      return LikelyCause{
          fmt::format(
              "Each holds a shared lock on {} and wants a stronger one. Inserting a row that "
              "refers to it takes such a lock, through the foreign key.",
              target_in_words({Kind::row, first.table})),
          "Write FOR NO KEY UPDATE in place of FOR UPDATE, or take the stronger lock first."};
    }
    return LikelyCause{fmt::format("Each holds a weak lock on {} and wants a stronger one.",
                                   target_in_words(first)),
                       "Take the stronger lock first."};
  }

  [[nodiscard]] std::optional<LikelyCause> hidden_lock() const {
    for (const LockUse& use : waits_) {
      const std::string row = target_in_words({Kind::row, use.target.table});
      switch (use.cause.kind) {
        case LockCause::Kind::foreign_key:
          return LikelyCause{
              fmt::format("A foreign key's check waits for {} that another transaction has locked "
                          "FOR UPDATE or deleted.",
                          row),
              "Write FOR NO KEY UPDATE in place of FOR UPDATE, or lock the parent row first."};
        case LockCause::Kind::cascade:
          return LikelyCause{
              fmt::format("A foreign key's cascade reaches {} after its parent, and another "
                          "transaction goes the other way.",
                          row),
              "Lock the parent before its children in every transaction."};
        case LockCause::Kind::trigger:
        case LockCause::Kind::indirect:
          return LikelyCause{
              fmt::format("{} {} takes locks on the statement's behalf, and the transactions "
                          "reach them in different orders.",
                          use.cause.kind == LockCause::Kind::trigger ? "Trigger" : "Function",
                          use.cause.name),
              "Sort the work by what it will lock, or lock those rows first in key order."};
        default:
          break;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<LikelyCause> unique_keys() const {
    if (count(Kind::unique_key) == 0 && statements_starting({"insert"}) < waits_.size()) {
      return std::nullopt;
    }
    return LikelyCause{"The transactions insert the same unique keys in different orders.",
                       "Sort the rows by that key before inserting them."};
  }

  [[nodiscard]] LikelyCause order() const {
    std::set<std::string> tables;
    for (const LockUse& use : waits_) {
      tables.insert(use.target.table);
    }
    tables.erase("");
    const std::string names = listed({tables.begin(), tables.end()});
    if (count(Kind::advisory) == waits_.size()) {
      return {"The transactions take the same advisory locks in different orders.",
              "Take them in ascending order of their keys."};
    }
    if (count(Kind::table) == waits_.size()) {
      return {fmt::format("The transactions lock tables {} in different orders.", names),
              "Lock them in one order, with one LOCK TABLE at the start."};
    }
    if (count(Kind::row) == waits_.size() && tables.size() <= 1) {
      return {fmt::format("The transactions lock the same rows{} in different orders.",
                          names.empty() ? "" : " of " + names),
              "Lock all the rows first, with SELECT ... ORDER BY the key FOR NO KEY UPDATE."};
    }
    return {fmt::format("The transactions take their locks{} in different orders.",
                        names.empty() ? "" : " on " + names),
            "Choose one order for all of them, and keep to it in every transaction."};
  }

  [[nodiscard]] std::size_t count(Kind kind) const {
    return static_cast<std::size_t>(
        std::ranges::count(waits_, kind, [](const LockUse& use) { return use.target.kind; }));
  }

  [[nodiscard]] std::size_t statements_starting(
      std::initializer_list<std::string_view> words) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        found_.timeline,
        [&](const TimelineStep& step) { return StatementWords{step.sql}.starts(words); }));
  }

  const DeadlockCase& found_;
  std::vector<LockUse> waits_;
};

}  // namespace

LikelyCause likely_cause(const DeadlockCase& found) {
  return Evidence{found}.conclude();
}

}  // namespace unknot::tool
