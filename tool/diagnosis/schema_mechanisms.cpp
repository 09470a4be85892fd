// Deadlocks with a statement that changes the schema, or rebuilds something in it.
#include <algorithm>

#include <fmt/core.h>

#include "diagnosis/edits.hpp"
#include "diagnosis/mechanisms.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

bool changes_schema(const Evidence& evidence, const LockUse& use) {
  const StatementWords words = evidence.words_of(use);
  const auto* mode = std::get_if<TableLock>(&use.mode);
  // Nothing else takes so strong a lock unasked, be it inside a trigger.
  const bool is_unasked = mode != nullptr && *mode > TableLock::row_exclusive &&
                          use.cause.kind == LockCause::Kind::trigger;
  return is_unasked || words.starts({"alter", "drop", "create", "truncate", "reindex", "refresh"});
}

}  // namespace

Finds concurrent_index_build(const Evidence& evidence) {
  const LockUse* build = evidence.find([&](const LockUse& use) {
    return use.target.kind == LockTarget::Kind::other && evidence.words_of(use).has("concurrently");
  });
  if (build == nullptr) {
    return std::nullopt;
  }
  const std::string cause =
      "CONCURRENTLY waits until every older transaction has ended, and a statement that is queued "
      "for a lock counts as one.";
  const LockUse* queued = evidence.find(
      [](const LockUse& use) { return use.target.kind == LockTarget::Kind::advisory; });
  if (queued == nullptr) {
    return Diagnosis{cause + " Here that lock is the build's own, on its table.",
                     {{"Run one such statement on a table at a time, and no other schema change "
                       "there meanwhile."}}};
  }
  return Diagnosis{
      fmt::format("{} Here one is queued for {}, which the building session holds.", cause,
                  target_in_words(queued->target)),
      {{.text = "Do not wait in the server for that lock. Poll with a try-lock, outside any "
                "transaction, and sleep in the application until it returns true.",
        .example = "SELECT pg_try_advisory_lock" + advisory_arguments(queued->target)}}};
}

Finds blocking_refresh(const Evidence& evidence) {
  const LockUse* refresh = evidence.find([&](const LockUse& use) {
    return use.mode == LockMode{TableLock::access_exclusive} &&
           refreshing_concurrently(evidence.sql_of(use));
  });
  if (refresh == nullptr) {
    return std::nullopt;
  }
  return Diagnosis{
      fmt::format("A plain REFRESH shuts out even the readers of {} until its transaction ends.",
                  refresh->target.table),
      {{"Use REFRESH MATERIALIZED VIEW CONCURRENTLY, which lets readers through. The view needs a "
        "unique index for that.",
        with_statements_changed(evidence, [&](const LockUse& use) {
          return refreshing_concurrently(evidence.sql_of(use));
        })}}};
}

Finds linked_schema_changes(const Evidence& evidence) {
  const LockUse* link = evidence.find([](const LockUse& use) {
    return use.target.kind == LockTarget::Kind::table &&
           use.cause.kind == LockCause::Kind::foreign_key;
  });
  if (link == nullptr || !std::ranges::all_of(evidence.parties(), is_partway) ||
      !evidence.all([&](const LockUse& use) { return changes_schema(evidence, use); })) {
    return std::nullopt;
  }
  const std::set<std::string> tables = evidence.tables();
  return Diagnosis{
      fmt::format("Each statement names one table, but foreign key {} joins {}. So each locks its "
                  "own table and then the other.",
                  link->cause.name, listed({tables.begin(), tables.end()})),
      {{"Do not drop or alter tables that a foreign key joins side by side. Do it in one session, "
        "or have the sessions take turns.",
        all_take_turns(evidence)}}};
}

Finds schema_change(const Evidence& evidence) {
  const LockUse* change =
      evidence.find([&](const LockUse& use) { return changes_schema(evidence, use); });
  if (change == nullptr) {
    return std::nullopt;
  }
  Diagnosis diagnosis{
      "A schema change holds one lock while it waits for another, and the other transaction takes "
      "them in the opposite order."};
  if (const LockUse* link = evidence.find([&](const LockUse& use) {
        return changes_schema(evidence, use) && use.cause.kind == LockCause::Kind::foreign_key;
      })) {
    diagnosis.cause += fmt::format(" It locks {} because of foreign key {}.", link->target.table,
                                   link->cause.name);
  }
  diagnosis.remedies = {
      {"Have the schema change lock its tables in the other transaction's order, or commit after "
       "each table where it can.",
       one_takes_its_lock_first(evidence)}};
  if (evidence.words_of(*change).has("index if not exists")) {
    diagnosis.remedies.push_back(
        {"CREATE INDEX IF NOT EXISTS locks its table even if the index exists. Look in pg_indexes "
         "first, or build it CONCURRENTLY outside a transaction."});
  } else {
    diagnosis.remedies.push_back(
        {"Give a migration a lock_timeout below deadlock_timeout, and retry it. Then it is the one "
         "to give way, whatever order other code has."});
  }
  return diagnosis;
}

}  // namespace unknot::tool
