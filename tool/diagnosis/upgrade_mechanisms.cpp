// Deadlocks in which a weak lock, which several can hold, meets a strong one.
#include <algorithm>

#include <fmt/core.h>

#include "diagnosis/edits.hpp"
#include "diagnosis/mechanisms.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

const LockUse* foreign_key_lock(const Evidence& evidence) {
  return evidence.find([](const LockUse& use) {
    return use.target.kind == LockTarget::Kind::row &&
           use.cause.kind == LockCause::Kind::foreign_key;
  });
}

std::string foreign_key_in_words(const std::string& parent) {
  return fmt::format(
      "Writing a row that refers to {} also locks the row that it refers to, lightly (FOR KEY "
      "SHARE), so that it cannot vanish before COMMIT.",
      parent.empty() ? "another table" : parent);
}

Remedy lock_parent_first(const Evidence& evidence, const std::string& parent) {
  return {.text = fmt::format("Lock the {} row first, before any row that refers to it.",
                              parent.empty() ? "parent" : parent),
          .attempts = evidence.upgrade() != nullptr ? all_take_the_stronger_first(evidence)
                                                    : one_takes_its_lock_first(evidence)};
}

Diagnosis session_lock_upgrade(const Evidence& evidence, const LockUse& wanted) {
  return {fmt::format("Each session holds {} in shared mode and asks for it exclusively. A session "
                      "keeps its shared lock while it waits, so each waits for the other.",
                      target_in_words(wanted.target)),
          {{"Free the shared session lock first, and then ask for the exclusive one. Another "
            "session can get in between, so look again at whatever you read under the shared lock.",
            all_free_the_shared_lock(evidence)}}};
}

}  // namespace

Finds upsert_of_unique_column(const Evidence& evidence) {
  const LockUse* upsert = evidence.find([&](const LockUse& use) {
    // A log names no mode, but only this makes an upsert upgrade its lock on a row.
    const bool is_strongest = evidence.deadlock().only_waits
                                  ? evidence.upgrade() != nullptr
                                  : use.mode == LockMode{RowLock::update};
    return use.target.kind == LockTarget::Kind::row && is_strongest &&
           evidence.words_of(use).has("do update set");
  });
  if (upsert == nullptr ||
      (foreign_key_lock(evidence) == nullptr && !evidence.deadlock().only_waits)) {
    return std::nullopt;
  }
  const Attempts attempts = with_statements_changed(evidence, [&](const LockUse& use) {
    const TableFacts* table = evidence.facts_of(use.target);
    return table != nullptr ? without_assigning(evidence.sql_of(use), table->unique_columns)
                            : std::nullopt;
  });
  Remedy parent_first = lock_parent_first(evidence, upsert->target.table);
  parent_first.is_reserve = true;
  return Diagnosis{
      foreign_key_in_words(upsert->target.table) +
          " An upsert whose SET list assigns a column with a unique index takes FOR UPDATE, even "
          "if the value stays the same, and that conflicts with the light lock.",
      {{"Do not assign the unique column in the upsert's SET list. It then takes FOR NO KEY "
        "UPDATE, which does not conflict. If that column can change, update it in a statement of "
        "its own.",
        attempts},
       parent_first}};
}

Finds foreign_key_check(const Evidence& evidence) {
  const LockUse* check = foreign_key_lock(evidence);
  // In a log, that is the usual reason why several have a share of one row.
  const LockUse* upgrade = evidence.deadlock().only_waits ? evidence.upgrade() : nullptr;
  if (check == nullptr && upgrade != nullptr && upgrade->target.kind == LockTarget::Kind::row &&
      evidence.words_of(*upgrade).has("for update")) {
    check = upgrade;
  }
  if (check == nullptr) {
    return std::nullopt;
  }
  const std::string& parent = check->target.table;
  Diagnosis diagnosis{foreign_key_in_words(parent) +
                      " Only FOR UPDATE, DELETE and a change of its key conflict with that lock."};
  const auto conflicts = [&](const LockUse& use) {
    return use.target == check->target && use.mode == LockMode{RowLock::update};
  };
  const Attempts weakened = with_statements_changed(evidence, [&](const LockUse& use) {
    return conflicts(use) ? with_no_key_update(evidence.sql_of(use)) : std::nullopt;
  });
  if (!weakened.empty() || evidence.deadlock().only_waits) {
    diagnosis.remedies.push_back(
        {"Write FOR NO KEY UPDATE in place of FOR UPDATE. It keeps other writers out just the "
         "same, and does not conflict with the foreign key's lock. If the row may be deleted or "
         "its key changed, keep FOR UPDATE and make it the first lock of every transaction.",
         weakened});
  }
  diagnosis.remedies.push_back(lock_parent_first(evidence, parent));
  diagnosis.remedies.back().is_reserve = diagnosis.remedies.size() > 1;

  if (const LockUse* hidden = evidence.find([&](const LockUse& use) {
        return conflicts(use) && (use.cause.kind == LockCause::Kind::trigger ||
                                  use.cause.kind == LockCause::Kind::indirect);
      })) {
    diagnosis.remedies.push_back({fmt::format(
        "If {} says FOR UPDATE only to keep other writers out, write FOR NO KEY UPDATE there.",
        hidden->cause.kind == LockCause::Kind::trigger
            ? "trigger " + hidden->cause.name
            : "the code behind " + step_in_words(evidence.deadlock(), *hidden))});
  }
  return diagnosis;
}

Finds lock_upgrade(const Evidence& evidence) {
  const LockUse* wanted = evidence.upgrade();
  if (wanted == nullptr) {
    return std::nullopt;
  }
  const LockUse* held = evidence.find(
      [&](const LockUse& use) { return use.target == wanted->target && use.mode < wanted->mode; });
  if (held != nullptr ? held->is_for_session : evidence.words_of(*wanted).has("pg_advisory_lock")) {
    return session_lock_upgrade(evidence, *wanted);
  }
  LockTarget target = wanted->target;
  if (evidence.deadlock().only_waits && target.kind == LockTarget::Kind::row) {
    target.key.clear();  // an address means nothing by now
  }
  Diagnosis diagnosis{
      fmt::format("Several transactions can hold a weak lock{} on {} at once, and then none can go "
                  "on to a stronger one.",
                  held != nullptr ? fmt::format(" ({})", name_of(held->mode)) : "",
                  target_in_words(target)),
      {{"Take the stronger lock first, before the weaker one.",
        all_take_the_stronger_first(evidence)}}};
  if (wanted->cause.kind == LockCause::Kind::trigger && target.kind == LockTarget::Kind::table) {
    diagnosis.remedies.push_back(
        {fmt::format("Or let trigger {} do with a weaker lock: DELETE in place of TRUNCATE, say.",
                     wanted->cause.name)});
  }
  return diagnosis;
}

}  // namespace unknot::tool
