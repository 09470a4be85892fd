#include "diagnosis/edits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

using PartyEdit = std::function<std::optional<Edit>(const DeadlockParty&)>;

std::string as_one_value(const std::vector<std::string>& parts) {
  const std::string list = fmt::format("{}", fmt::join(parts, ", "));
  return parts.size() > 1 ? '(' + list + ')' : list;
}

/// `rows` are of one table, and in key order.
Rewrite rows_lock_sql(const Evidence& evidence, const std::vector<LockTarget>& rows,
                      const LockMode& mode) {
  const TableFacts* table = rows.empty() ? nullptr : evidence.facts_of(rows.front());
  std::vector<std::string> keys;
  for (const LockTarget& row : rows) {
    if (table == nullptr || row.values.empty()) {
      return std::nullopt;
    }
    keys.push_back(as_one_value(row.values));
  }
  if (keys.size() < 2) {
    return keys.empty() ? Rewrite{}
                        : fmt::format("SELECT FROM {} WHERE {} {}", table->sql, rows.front().key,
                                      name_of(mode));
  }
  return fmt::format("SELECT FROM {} WHERE {} IN ({}) ORDER BY {} {}", table->sql,
                     as_one_value(table->key), fmt::join(keys, ", "), fmt::join(table->key, ", "),
                     name_of(mode));
}

/// A statement that takes just this lock until the transaction ends, if there is one.
Rewrite lock_sql(const Evidence& evidence, const LockTarget& target, const LockMode& mode) {
  if (std::holds_alternative<RowLock>(mode)) {
    return rows_lock_sql(evidence, {target}, mode);
  }
  if (const auto* advisory = std::get_if<AdvisoryLock>(&mode)) {
    return fmt::format("SELECT pg_advisory_xact_lock{}{}",
                       *advisory == AdvisoryLock::shared ? "_shared" : "",
                       advisory_arguments(target));
  }
  const TableFacts* table = evidence.facts_of(target);
  if (!std::holds_alternative<TableLock>(mode) || table == nullptr ||
      target.relation == RelationKind::materialized_view ||
      target.relation == RelationKind::sequence) {
    return std::nullopt;
  }
  return fmt::format("LOCK TABLE {}{} IN {} MODE",
                     target.relation == RelationKind::partitioned_table ? "ONLY " : "", table->sql,
                     name_of(mode));
}

std::optional<Edit> lock_before(const Evidence& evidence, std::optional<std::size_t> step,
                                const Rewrite& sql) {
  if (!step || !sql) {
    return std::nullopt;
  }
  return Edit{.step = *step,
              .sql = *sql,
              .adds_transaction = evidence.deadlock().timeline.at(*step).commits_itself};
}

/// Higher for the party that goes against the natural order, and so is the one to change.
int fault_of(const Evidence& evidence, const DeadlockParty& party) {
  const LockTarget& held = party.holds->target;
  const LockTarget& wanted = party.waits_for.target;
  if (const auto* mode = std::get_if<TableLock>(&party.waits_for.mode)) {
    return static_cast<int>(*mode);  // a migration gives way to the application
  }
  if (held.table == wanted.table) {
    return wanted.rank < held.rank ? 1 : 0;
  }
  const TableFacts* child = evidence.facts_of(held);
  return child != nullptr && child->parents.contains(wanted.table) ? 1 : 0;
}

Attempts by_one_party(const Evidence& evidence, const PartyEdit& edit_of) {
  std::vector<DeadlockParty> parties{evidence.parties().rbegin(), evidence.parties().rend()};
  std::erase_if(parties, [](const DeadlockParty& party) { return !party.holds; });
  std::ranges::stable_sort(parties, std::greater{},
                           [&](const DeadlockParty& party) { return fault_of(evidence, party); });
  Attempts attempts;
  for (const DeadlockParty& party : parties) {
    if (const auto edit = edit_of(party)) {
      attempts.push_back({*edit});
    }
  }
  return attempts;
}

Attempts by_all_parties(const Evidence& evidence, const PartyEdit& edit_of) {
  std::vector<Edit> edits;
  for (const DeadlockParty& party : evidence.parties()) {
    if (const auto edit = edit_of(party)) {
      edits.push_back(*edit);
    }
  }
  return edits.empty() ? Attempts{} : Attempts{edits};
}

std::optional<Edit> rows_locked_first(const Evidence& evidence, const DeadlockParty& party) {
  std::vector<LockTarget> rows;
  LockMode mode = RowLock::no_key_update;
  std::optional<std::size_t> first;
  for (const LockUse& row : party.rows) {
    rows.push_back(row.target);
    mode = std::max(mode, row.mode);
    if (row.step && (!first || row.step < first)) {
      first = row.step;
    }
  }
  return lock_before(evidence, first, rows_lock_sql(evidence, rows, mode));
}

std::optional<Edit> statement_ordered(const Evidence& evidence, const DeadlockParty& party) {
  const LockUse& use = party.waits_for;
  const TableFacts* table = evidence.facts_of(use.target);
  if (table == nullptr || !use.step) {
    return std::nullopt;
  }
  const std::string_view locking = name_of(std::max(use.mode, LockMode{RowLock::no_key_update}));
  if (const Rewrite sql = with_locking_subquery(evidence.sql_of(use), table->key, locking)) {
    return Edit{.kind = Edit::Kind::replace, .step = *use.step, .sql = *sql};
  }
  if (const Rewrite sql = locking_query_for(evidence.sql_of(use), table->key, locking)) {
    return lock_before(evidence, use.step, sql);
  }
  return rows_locked_first(evidence, party);
}

Rewrite with_insert_sorted(const Evidence& evidence, const LockUse& use) {
  const TableFacts* table = evidence.facts_of(use.target);
  if (table == nullptr) {
    return std::nullopt;
  }
  if (const Rewrite sql = with_rows_sorted(evidence.sql_of(use), use.inserted_ranks)) {
    return std::ranges::is_sorted(use.inserted_ranks) ? std::nullopt : sql;
  }
  const auto index = table->unique_indexes.find(use.target.index);
  return with_source_sorted(evidence.sql_of(use),
                            index != table->unique_indexes.end() ? index->second : table->key,
                            table->columns);
}

}  // namespace

std::string advisory_arguments(const LockTarget& target) {
  return target.key.starts_with('(') ? target.key : '(' + target.key + ')';
}

Attempts one_takes_its_lock_first(const Evidence& evidence) {
  return by_one_party(evidence, [&](const DeadlockParty& party) {
    const LockUse& wanted = party.waits_for;
    return lock_before(evidence, party.holds->step, lock_sql(evidence, wanted.target, wanted.mode));
  });
}

Attempts one_swaps_its_statements(const Evidence& evidence) {
  return by_one_party(evidence, [](const DeadlockParty& party) -> std::optional<Edit> {
    if (!party.holds->step || !party.waits_for.step || is_partway(party) ||
        party.waits_for.target.rank > party.holds->target.rank) {
      return std::nullopt;
    }
    return Edit{.kind = Edit::Kind::move_before,
                .step = *party.waits_for.step,
                .before = *party.holds->step};
  });
}

Attempts all_take_the_stronger_first(const Evidence& evidence) {
  return by_all_parties(evidence, [&](const DeadlockParty& party) -> std::optional<Edit> {
    if (!upgrades(party)) {
      return std::nullopt;
    }
    LockMode mode = party.waits_for.mode;
    if (const auto* wanted = std::get_if<TableLock>(&mode)) {
      const TableLock both = detail::covering(std::get<TableLock>(party.holds->mode), *wanted);
      const bool excludes_itself = detail::modes_of(both).conflicts_with(detail::modes_of(both));
      mode = excludes_itself ? both : TableLock::share_row_exclusive;
    }
    return lock_before(evidence, party.holds->step, lock_sql(evidence, party.holds->target, mode));
  });
}

Attempts all_free_the_shared_lock(const Evidence& evidence) {
  return by_all_parties(evidence, [](const DeadlockParty& party) -> std::optional<Edit> {
    if (!upgrades(party) || !party.waits_for.step) {
      return std::nullopt;
    }
    return Edit{
        .step = *party.waits_for.step,
        .sql = "SELECT pg_advisory_unlock_shared" + advisory_arguments(party.holds->target)};
  });
}

Attempts all_lock_their_rows_first(const Evidence& evidence) {
  return by_all_parties(evidence, std::bind_front(rows_locked_first, std::cref(evidence)));
}

Attempts all_order_their_statement(const Evidence& evidence) {
  return by_all_parties(evidence, std::bind_front(statement_ordered, std::cref(evidence)));
}

Attempts all_sort_their_rows(const Evidence& evidence) {
  return with_statements_changed(evidence,
                                 std::bind_front(with_insert_sorted, std::cref(evidence)));
}

Attempts all_take_turns(const Evidence& evidence) {
  const LockUse* on_table =
      evidence.find([](const LockUse& use) { return !use.target.table.empty(); });
  // A wait for an advisory lock comes after the snapshot is taken, but LOCK TABLE takes none.
  const bool needs_table_lock =
      on_table != nullptr &&
      std::ranges::any_of(evidence.parties(), &DeadlockParty::keeps_snapshot);
  const Rewrite sql =
      needs_table_lock
          ? lock_sql(evidence, on_table->target, TableLock::share_row_exclusive)
          : fmt::format("SELECT pg_advisory_xact_lock(hashtext({}))",
                        sql_literal(on_table != nullptr ? on_table->target.table : "turns"));
  return by_all_parties(evidence, [&](const DeadlockParty& party) {
    return lock_before(evidence, party.first_step, sql);
  });
}

Attempts with_statements_changed(const Evidence& evidence,
                                 const std::function<Rewrite(const LockUse&)>& rewrite) {
  std::vector<Edit> edits;
  for (const LockUse& use : evidence.uses()) {
    if (!use.step || std::ranges::count(edits, *use.step, &Edit::step) > 0) {
      continue;
    }
    if (const Rewrite sql = rewrite(use)) {
      edits.push_back({.kind = Edit::Kind::replace, .step = *use.step, .sql = *sql});
    }
  }
  return edits.empty() ? Attempts{} : Attempts{edits};
}

}  // namespace unknot::tool
