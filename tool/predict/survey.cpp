#include "predict/survey.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "check/saved_sequences.hpp"
#include "footprint/cause.hpp"
#include "footprint/tracker.hpp"
#include "record/sampler.hpp"
#include "server/seal.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_statements_surveyed = 2'000;

bool counts_no_rows(std::string_view tag) {
  return tag.ends_with(" 0");
}

void run_tracked(Stepper& stepper, const Relations& relations, Tracker& tracker,
                 Specimen& specimen) {
  const Script& script = specimen.sample->script;
  UuidChanges own_uuids;
  for (std::size_t step = 0; step <= specimen.sql.size(); ++step) {
    const bool is_end = step == specimen.sql.size();
    const std::string end = script.commits ? "SET CONSTRAINTS ALL IMMEDIATE" : "";
    const std::string sql = is_end ? end : own_uuids.applied_to(specimen.sql[step]);
    tracker.note_start(
        0, relations.hides_upserts() || std::ranges::count(sql_words(sql), "conflict") > 0);
    const auto replies = stepper.session(0).run(sql);
    tracker.note_end(0, replies);
    tracker.observe(0);
    specimen.steps.emplace_back();
    if (!is_end) {
      const Statement& recorded = *script.statements[step];
      own_uuids.learn(recorded, replies.back().get());
      specimen.misses_rows =
          specimen.misses_rows || (counts_no_rows(PQcmdStatus(replies.back().get())) &&
                                   !counts_no_rows(recorded.outcome.tag));
    }
  }
}

/// Replaces each row's address by its key, and its ordinal by its place in key order.
void name_rows_of(Connection& control, const Relations& relations, const Relation& table,
                  const std::vector<Lock*>& locks, Specimen& specimen) {
  const auto& indexes = relations.unique_indexes(table.oid);
  const std::vector<std::string> key =
      indexes.empty() ? std::vector<std::string>{"ctid"} : indexes.front().columns;
  const std::string sql = fmt::format(
      "SELECT ctid, coalesce({}, format('ctid = %L', ctid)), "
      "ARRAY(SELECT key FROM jsonb_each_text(to_jsonb(unknot_row))), "
      "ARRAY(SELECT coalesce(left(value, 1000), '') FROM jsonb_each_text(to_jsonb(unknot_row))), "
      "ARRAY(SELECT key FROM jsonb_each(to_jsonb(unknot_row)) WHERE jsonb_typeof(value) = "
      "'number'), "
      "CASE WHEN length(unknot_row::text) < 10000 THEN unknot_row::text ELSE '' END "
      "FROM ONLY {} AS unknot_row WHERE ctid = ANY ($1::tid[]) ORDER BY {}",
      indexes.empty() ? "NULL" : indexes.front().label_sql, table.sql, fmt::join(key, ", "));
  std::vector<std::string> addresses;
  addresses.reserve(locks.size());
  for (const Lock* lock : locks) {
    addresses.push_back(lock->id);
  }
  std::map<std::string, std::pair<std::string, std::size_t>> names;
  for (const Row row : control.exec(sql, addresses)) {
    const auto [address, label, columns, values, numeric, whole] =
        row.as<std::string, std::string, Columns, std::vector<std::string>, Columns, std::string>();
    names.try_emplace(address, label, names.size());
    RowValues& kept = specimen.rows[{table.name, label}];
    kept.numeric_columns = {numeric.begin(), numeric.end()};
    kept.whole = whole;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      kept.columns[columns[index]] = values.at(index);
    }
    if (!indexes.empty()) {
      kept.key_columns = specimen.schema->at(table.name).unique.front();
      std::erase_if(kept.key_columns,
                    [&](const std::string& column) { return !kept.columns.contains(column); });
    }
  }
  for (Lock* lock : locks) {
    if (const auto named = names.find(lock->id); named != names.end()) {
      std::tie(lock->id, lock->ordinal) = named->second;
    }
  }
}

void name_rows(Connection& control, const Relations& relations, Specimen& specimen) {
  std::map<std::string, std::vector<Lock*>> rows;
  for (Footprint& step : specimen.steps) {
    std::erase_if(step.locks, [](const Lock& lock) {
      return lock.kind == Lock::Kind::row && lock.is_on_new_row();
    });
    keep_ends_of_bulk(step.locks);
    // pg_locks has no order of its own.
    const auto ordered = std::ranges::stable_partition(
        step.locks, [](const Lock& lock) { return !lock.is_ordered(); });
    std::ranges::sort(step.locks.begin(), ordered.begin(), {},
                      [](const Lock& lock) { return std::pair{lock.identity(), -lock.mode}; });
    for (Lock& lock : step.locks) {
      if (lock.kind == Lock::Kind::row) {
        rows[lock.table].push_back(&lock);
      }
    }
  }
  for (const auto& [table, locks] : rows) {
    name_rows_of(control, relations, *relations.by_name(table), locks, specimen);
  }
}

void find_causes(Connection& control, const Relations& relations, Specimen& specimen) {
  for (std::size_t step = 0; step < specimen.steps.size(); ++step) {
    std::map<std::tuple<Lock::Kind, std::string, std::string, int>, LockCause> known;
    for (std::size_t index = 0; index < specimen.steps[step].locks.size(); ++index) {
      const Lock& lock = specimen.at({step, index});
      const auto [cause, is_new] =
          known.try_emplace({lock.kind, lock.table, lock.index, lock.mode});
      if (is_new) {
        cause->second = find_cause(control, relations,
                                   step < specimen.sql.size() ? specimen.sql[step] : "COMMIT",
                                   specimen.steps, step, lock);
      }
      specimen.causes[{step, index}] = cause->second;
    }
  }
}

}  // namespace

Specimen survey(Rewind& rewind, const Sample& sample, const StartingState& state,
                std::vector<std::string> sql) {
  if (sql.size() > most_statements_surveyed) {
    throw Unreplayable{"it has more than 2,000 statements"};
  }
  Specimen specimen{.sample = &sample,
                    .state = state,
                    .is_surveyed = true,
                    .schema = rewind.schema_keys(),
                    .sql = std::move(sql)};
  const Relations& relations = rewind.relations();
  Stepper& stepper = rewind.stepper();
  const SavedSequences sequences{stepper.control(), relations};
  Tracker tracker{stepper, relations, 1, {.reads_keys = true, .may_send_drawn_keys = true}};
  try {
    stepper.session(0).run(rewind.opening_of(sample.script));
    run_tracked(stepper, relations, tracker, specimen);
  } catch (const Error& error) {
    specimen.failure = is_stopped_by_seal(error.fields())
                           ? error.message()
                           : "on the scratch copy it failed: " + error.message();
  }
  rewind.stepper();
  sequences.restore_all(stepper.control());

  const std::size_t completed = specimen.steps.size();
  specimen.steps = tracker.finish().front();
  specimen.steps.resize(completed);
  name_rows(stepper.control(), relations, specimen);
  find_causes(stepper.control(), relations, specimen);
  return specimen;
}

}  // namespace unknot::tool
