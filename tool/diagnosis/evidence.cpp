#include "diagnosis/evidence.hpp"

#include <algorithm>

#include "sql/tokens.hpp"

namespace unknot::tool {

Evidence::Evidence(const DeadlockCase& found) : found_(found) {
  for (const DeadlockParty& party : found.cycle) {
    if (party.waits_for.target != LockTarget{.kind = LockTarget::Kind::other}) {
      uses_.push_back(party.waits_for);
    }
    if (party.holds) {
      uses_.push_back(*party.holds);
    }
  }
}

const LockUse* Evidence::find(const Test& test) const {
  const auto use = std::ranges::find_if(uses_, test);
  return use != uses_.end() ? &*use : nullptr;
}

bool Evidence::all(const Test& test) const {
  return std::ranges::all_of(uses_, test);
}

bool Evidence::all_are(LockTarget::Kind kind) const {
  return all([&](const LockUse& use) { return use.target.kind == kind; });
}

std::set<std::string> Evidence::tables() const {
  std::set<std::string> tables;
  for (const LockUse& use : uses_) {
    tables.insert(use.target.table);
  }
  tables.erase("");
  return tables;
}

const std::string& Evidence::sql_of(const LockUse& use) const {
  static const std::string unknown;
  return use.step ? found_.timeline.at(*use.step).sql : unknown;
}

StatementWords Evidence::words_of(const LockUse& use) const {
  return StatementWords{sql_of(use)};
}

const TableFacts* Evidence::facts_of(const LockTarget& target) const {
  const auto facts = found_.tables.find(target.table);
  return facts != found_.tables.end() ? &facts->second : nullptr;
}

const LockUse* Evidence::upgrade() const {
  if (!found_.only_waits) {
    const auto party = std::ranges::find_if(found_.cycle, upgrades);
    return party != found_.cycle.end() ? &party->waits_for : nullptr;
  }
  if (uses_.size() < 2) {
    return nullptr;
  }
  // A log shows no holds, but those who block each other at one thing must each have part of it.
  const LockUse& first = uses_.front();
  const bool is_named = !first.target.key.empty() || first.target.kind == LockTarget::Kind::table;
  if (is_named && all([&](const LockUse& use) { return use.target == first.target; })) {
    return &first;
  }
  // With no word on the survivor's row, the same statement with the same values has to do.
  const bool is_same_statement = uses_.size() == 2 && all_are(LockTarget::Kind::row) &&
                                 uses_[1].target.key.empty() && sql_of(first) == sql_of(uses_[1]) &&
                                 words_of(first).has("for update") &&
                                 !first_placeholder(sql_of(first));
  return is_same_statement ? &first : nullptr;
}

bool upgrades(const DeadlockParty& party) {
  return party.holds && party.holds->target == party.waits_for.target &&
         party.holds->mode != party.waits_for.mode;
}

bool is_partway(const DeadlockParty& party) {
  return party.holds && party.holds->step == party.waits_for.step;
}

}  // namespace unknot::tool
