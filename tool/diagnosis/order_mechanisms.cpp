// Deadlocks in which rows, keys or advisory locks are taken in different orders.
#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "diagnosis/edits.hpp"
#include "diagnosis/mechanisms.hpp"
#include "sql/rewrite.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

using TargetKind = LockTarget::Kind;
using CauseKind = LockCause::Kind;

std::string after(std::string_view word, const std::set<std::string>& names) {
  return names.empty() ? "" : fmt::format(" {} {}", word, listed({names.begin(), names.end()}));
}

std::string named(std::string_view noun, const LockCause& cause) {
  return cause.name.empty() ? fmt::format("a {}", noun) : fmt::format("{} {}", noun, cause.name);
}

bool is_within_one_table(const Evidence& evidence) {
  return evidence.all_are(TargetKind::row) && evidence.tables().size() <= 1;
}

Remedy rows_first(const Evidence& evidence) {
  return {
      "Have each transaction first lock all the rows that it will change, with one SELECT that "
      "has ORDER BY the key.",
      all_lock_their_rows_first(evidence)};
}

/// Only for a party with code of its own: to swap shared lines would turn the others round too.
std::string lines_to_swap(const Evidence& evidence) {
  const DeadlockCase& found = evidence.deadlock();
  const auto place_of = [&](const std::optional<LockUse>& use) {
    return use && use->step ? found.timeline.at(*use->step).site.place() : "";
  };
  const auto places_of = [&](const DeadlockParty& party) {
    return std::pair{place_of(party.holds), place_of(party.waits_for)};
  };
  for (const DeadlockParty& party : found.cycle | std::views::reverse) {
    const auto [held, wanted] = places_of(party);
    if (!held.empty() && !wanted.empty() && held != wanted &&
        party.holds->target.table != party.waits_for.target.table &&
        std::ranges::count(found.cycle, places_of(party), places_of) == 1) {
      return fmt::format("For example, have {} take the lock of {} before that of {}.",
                         found.sessions.at(party.session).name, wanted, held);
    }
  }
  return "";
}

Diagnosis overlapping_inserts(const Evidence& evidence) {
  const LockUse* key = evidence.find([](const LockUse& use) { return !use.target.index.empty(); });
  return {
      "A multi-row INSERT takes its keys in the order of its rows, and these have the same "
      "keys in different orders.",
      {{fmt::format("Sort the rows by {}: in the application, or with INSERT ... SELECT ... "
                    "ORDER BY.",
                    key != nullptr ? "the key of " + key->target.index : "the unique key"),
        all_sort_their_rows(evidence)}}};
}

Diagnosis overlapping_changes(const Evidence& evidence) {
  Diagnosis diagnosis{
      fmt::format("A statement locks rows in whatever order its plan finds them, and these find "
                  "the same rows{} in different orders.",
                  after("of", evidence.tables())),
      {{"Make each statement lock its rows in key order.", all_order_their_statement(evidence)}}};
  const auto deletes = [&](const LockUse& use) {
    return evidence.words_of(use).starts({"delete"});
  };
  if (evidence.find(deletes) != nullptr) {
    diagnosis.remedies.push_back(
        {"Or, if the DELETE is a clean-up that runs again, let it pass over rows that are in use, "
         "with SKIP LOCKED. It then waits for nobody.",
         with_statements_changed(evidence, [&](const LockUse& use) {
           const TableFacts* table = evidence.facts_of(use.target);
           return table != nullptr && deletes(use)
                      ? with_locking_subquery(evidence.sql_of(use), table->key,
                                              "FOR UPDATE SKIP LOCKED")
                      : std::nullopt;
         })});
  }
  return diagnosis;
}

}  // namespace

Finds late_constraint_check(const Evidence& evidence) {
  if (!evidence.all([](const LockUse& use) { return use.target.is_checked_late; })) {
    return std::nullopt;
  }
  const LockTarget& key = evidence.uses().front().target;
  return Diagnosis{
      fmt::format("Constraint {} lets both write first, and then each waits for the other, so "
                  "sorting does not help.",
                  key.index),
      {{fmt::format("Have these transactions take turns before they write to {}.", key.table),
        all_take_turns(evidence)},
       {key.key.empty() ? "Or insert one row at a time, with ON CONFLICT DO NOTHING."
                        : "Or make the constraint NOT DEFERRABLE, and sort the rows."}}};
}

Finds cascade(const Evidence& evidence) {
  const LockUse* reached =
      evidence.find([](const LockUse& use) { return use.cause.kind == CauseKind::cascade; });
  if (reached == nullptr) {
    return std::nullopt;
  }
  const std::string action = reached->cause.action.empty() ? "cascade" : reached->cause.action;
  const TableFacts* table = evidence.facts_of(reached->target);
  if (table != nullptr && table->parents.contains(reached->target.table) &&
      is_within_one_table(evidence)) {
    return Diagnosis{
        fmt::format("Table {} refers to itself. Its own {}, of {}, goes on from a statement's rows "
                    "to the rows that refer to them, and those are the other transaction's. "
                    "Separate key ranges do not keep the two apart.",
                    reached->target.table, action, named("foreign key", reached->cause)),
        {{"Do such changes to the table one at a time.", all_take_turns(evidence)}}};
  }
  return Diagnosis{
      fmt::format("The {} of {} locks the parent row and then its rows{}, and another transaction "
                  "goes from child to parent.",
                  action, named("foreign key", reached->cause),
                  reached->target.table.empty() ? "" : " in " + reached->target.table),
      {{"Lock the parent before its children in every transaction.",
        one_takes_its_lock_first(evidence)}}};
}

Finds hidden_in_code(const Evidence& evidence) {
  const LockUse* hidden = evidence.find([](const LockUse& use) {
    return use.cause.kind == CauseKind::trigger ||
           (use.cause.kind == CauseKind::indirect && !use.cause.name.empty());
  });
  if (hidden == nullptr) {
    return std::nullopt;
  }
  Diagnosis diagnosis = lock_order(evidence);
  diagnosis.cause += fmt::format(
      " {} {} takes {} on the statement's behalf, so the order of the work that sets it off is a "
      "lock order too.",
      hidden->cause.kind == CauseKind::trigger ? "Trigger" : "Function", hidden->cause.name,
      hidden->target.table.empty() ? "locks" : "those in " + hidden->target.table);
  if (is_within_one_table(evidence)) {
    diagnosis.remedies.insert(
        diagnosis.remedies.begin(),
        {"Sort that work by what will be locked for it.", one_swaps_its_statements(evidence)});
  }
  return diagnosis;
}

Finds overlapping_statements(const Evidence& evidence) {
  const bool is_in_own_text = evidence.all([&](const LockUse& use) {
    return evidence.words_of(use).starts({"insert", "update", "delete", "merge", "with"}) ||
           evidence.words_of(use).has("for");
  });
  if (!is_in_own_text || evidence.tables().size() != 1 ||
      !std::ranges::all_of(evidence.parties(), is_partway)) {
    return std::nullopt;
  }
  if (evidence.all([&](const LockUse& use) { return evidence.words_of(use).has("insert into"); })) {
    return overlapping_inserts(evidence);
  }
  return evidence.all_are(TargetKind::row) ? Finds{overlapping_changes(evidence)} : std::nullopt;
}

Finds unique_key_order(const Evidence& evidence) {
  // A log names the key only for the victim.
  const bool only_inserts = evidence.all([&](const LockUse& use) {
    return use.target.kind == TargetKind::unique_key ||
           (evidence.deadlock().only_waits && evidence.words_of(use).starts({"insert"}));
  });
  if (!only_inserts || evidence.tables().size() > 1) {
    return std::nullopt;
  }
  return Diagnosis{
      fmt::format("An insert waits for another transaction's insert of the same unique key, and "
                  "these write the same keys{} in different orders.",
                  after("of", evidence.tables())),
      {{"Write the keys in sorted order in every transaction. If they are not known beforehand, "
        "have these transactions take one pg_advisory_xact_lock first.",
        one_swaps_its_statements(evidence)}}};
}

Finds locked_join(const Evidence& evidence) {
  const auto joiner = std::ranges::find_if(evidence.parties(), [&](const DeadlockParty& party) {
    const StatementWords words = evidence.words_of(party.waits_for);
    return is_partway(party) && party.holds->target.table != party.waits_for.target.table &&
           party.waits_for.target.kind == TargetKind::row && words.starts({"select"}) &&
           (words.has("for update") || words.has("key update")) && !words.has("update of");
  });
  if (joiner == evidence.parties().end()) {
    return std::nullopt;
  }
  const Attempts attempts = with_statements_changed(evidence, [&](const LockUse& use) {
    return use.step == joiner->waits_for.step
               ? locking_only(evidence.sql_of(use), joiner->tables_written)
               : std::nullopt;
  });
  return Diagnosis{
      fmt::format("A locking SELECT over a join locks a row in each table, here in {} and then in "
                  "{}. Another transaction goes the other way.",
                  joiner->holds->target.table, joiner->waits_for.target.table),
      {{"Name only the tables that you will change, with FOR UPDATE OF.", attempts}}};
}

Diagnosis lock_order(const Evidence& evidence) {
  if (is_within_one_table(evidence)) {
    return {fmt::format("The transactions lock the same rows{} in different orders.",
                        after("of", evidence.tables())),
            {rows_first(evidence)}};
  }
  if (evidence.all_are(TargetKind::advisory)) {
    return {"The transactions take the same advisory locks in different orders.",
            {{"Take them in ascending order of their keys, in every transaction.",
              one_swaps_its_statements(evidence)}}};
  }
  std::set<std::string> things = evidence.tables();
  if (!evidence.all([](const LockUse& use) { return use.target.kind != TargetKind::advisory; })) {
    things.insert("an advisory key");
  }
  return {
      fmt::format("The transactions take their locks{} in different orders.", after("on", things)),
      {{.text = "Choose one order for all of them. Where the statements cannot be reordered, take "
                "the first lock explicitly.",
        .attempts = one_takes_its_lock_first(evidence),
        .where = lines_to_swap(evidence)}}};
}

}  // namespace unknot::tool
