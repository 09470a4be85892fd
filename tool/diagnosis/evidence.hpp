// The questions that a diagnosis asks of a deadlock.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {

class Evidence {
 public:
  using Test = std::function<bool(const LockUse&)>;

  explicit Evidence(const DeadlockCase& found);

  [[nodiscard]] const DeadlockCase& deadlock() const { return found_; }
  [[nodiscard]] const std::vector<DeadlockParty>& parties() const { return found_.cycle; }
  /// The locks held and wanted in the cycle, as far as anything is known of them.
  [[nodiscard]] const std::vector<LockUse>& uses() const { return uses_; }
  /// The first of them that passes, or null.
  [[nodiscard]] const LockUse* find(const Test& test) const;
  [[nodiscard]] bool all(const Test& test) const;
  [[nodiscard]] bool all_are(LockTarget::Kind kind) const;
  [[nodiscard]] std::set<std::string> tables() const;

  /// Of the step that takes the lock. Empty if that is unknown.
  [[nodiscard]] const std::string& sql_of(const LockUse& use) const;
  [[nodiscard]] StatementWords words_of(const LockUse& use) const;
  /// Null unless unknot ran the deadlock itself.
  [[nodiscard]] const TableFacts* facts_of(const LockTarget& target) const;

  /// A lock that a party wants while it holds a weaker one on the same thing, or null.
  [[nodiscard]] const LockUse* upgrade() const;

 private:
  const DeadlockCase& found_;
  std::vector<LockUse> uses_;
};

bool upgrades(const DeadlockParty& party);

/// Whether it took what it holds in the very statement that waits.
bool is_partway(const DeadlockParty& party);

}  // namespace unknot::tool
