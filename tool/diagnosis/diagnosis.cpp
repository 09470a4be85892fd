#include "diagnosis/diagnosis.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "diagnosis/edits.hpp"
#include "diagnosis/mechanisms.hpp"

namespace unknot::tool {
namespace {

Diagnosis by_mechanism(const Evidence& evidence) {
  for (const auto mechanism :
       {concurrent_index_build, upsert_of_unique_column, foreign_key_check, lock_upgrade,
        blocking_refresh, linked_schema_changes, schema_change, late_constraint_check, cascade,
        hidden_in_code, overlapping_statements, unique_key_order, locked_join}) {
    if (Finds diagnosis = mechanism(evidence)) {
      return std::move(*diagnosis);
    }
  }
  return lock_order(evidence);
}

bool shows_too_little(const Evidence& evidence) {
  const std::vector<LockUse>& uses = evidence.uses();
  return uses.empty() || (evidence.deadlock().only_waits && uses.size() == 1 &&
                          uses.front().cause.kind == LockCause::Kind::statement);
}

/// These suit most deadlocks, though seldom best.
void add_reserves(const Evidence& evidence, std::vector<Remedy>& remedies) {
  const auto add = [&](std::string text, const Attempts& attempts) {
    if (std::ranges::count(remedies, attempts, &Remedy::attempts) == 0) {
      remedies.push_back({.text = std::move(text), .attempts = attempts, .is_reserve = true});
    }
  };
  add("Have one transaction take the lock that it waits for before the one that it holds, so that "
      "all go in one order.",
      one_takes_its_lock_first(evidence));
  // A wait for that lock would itself hold up an index build.
  if (!concurrent_index_build(evidence)) {
    add("Have these transactions take turns, by one lock that each takes first. They then no "
        "longer run side by side.",
        all_take_turns(evidence));
  }
}

}  // namespace

Diagnosis diagnose(const DeadlockCase& found) {
  const Evidence evidence{found};
  if (shows_too_little(evidence)) {
    return {"The log holds too little of the cycle to tell.",
            {{"Keep log_error_verbosity at default, and set log_lock_waits = on."}}};
  }
  Diagnosis diagnosis = by_mechanism(evidence);
  add_reserves(evidence, diagnosis.remedies);

  const LockUse* keyless = evidence.find([&](const LockUse& use) {
    const TableFacts* table = evidence.facts_of(use.target);
    return use.target.kind == LockTarget::Kind::row && table != nullptr && table->key.empty();
  });
  if (keyless != nullptr) {
    diagnosis.remedies.push_back(
        {fmt::format("Table {} has no key to lock its rows in order by. Give it a primary key.",
                     keyless->target.table)});
  }
  if (found.was_caught) {
    diagnosis.remedies.push_back(
        {"An EXCEPTION handler caught the 40P01, so the client sees only a pause, and the work in "
         "that block is undone. Let deadlock_detected through, and retry the transaction."});
  }
  return diagnosis;
}

std::vector<Advice> advise(const DeadlockCase& found) {
  if (found.cycle.empty() || !found.tried_advice.empty()) {
    return found.tried_advice;
  }
  std::vector<Advice> advice;
  for (const Remedy& remedy : diagnose(found).remedies) {
    if (!remedy.is_reserve) {
      advice.push_back(
          {.text = remedy.where.empty() ? remedy.text : remedy.text + ' ' + remedy.where,
           .example = remedy.example});
    }
  }
  return advice;
}

}  // namespace unknot::tool
