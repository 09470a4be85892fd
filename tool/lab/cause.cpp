#include "lab/cause.hpp"

#include <algorithm>

#include "lab/offered_rows.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view referring_keys_sql = R"(
  SELECT coalesce(string_agg(DISTINCT conname, ', '), '') FROM pg_constraint
  WHERE contype = 'f' AND confrelid = $1::oid AND conrelid = ANY ($2::oid[]))";

constexpr std::string_view acting_keys_sql = R"(
  SELECT coalesce(string_agg(DISTINCT conname, ', '), ''),
         coalesce(min(substring(pg_get_constraintdef(oid)
                                FROM 'ON ' || $3 || ' (?:CASCADE|SET NULL|SET DEFAULT)')),
                  min(substring(pg_get_constraintdef(oid) FROM 'ON \w+ (?:CASCADE|SET \w+)')), '')
  FROM pg_constraint WHERE contype = 'f' AND conrelid = $1::oid AND confrelid = ANY ($2::oid[]))";

// Where some trigger's function names the table, the others are beside the point.
constexpr std::string_view firing_triggers_sql = R"(
  SELECT coalesce(string_agg(DISTINCT tgname, ', ') FILTER (WHERE strpos(lower(prosrc), lower($2)) > 0),
                  string_agg(DISTINCT tgname, ', '), '')
  FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
  WHERE NOT tgisinternal AND tgrelid = ANY ($1::oid[]) AND tginitdeferred = $3
    AND tgname <> $4)";

constexpr std::string_view partitioning_sql = R"(
  SELECT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = $1::oid AND inhparent = ANY ($2::oid[])
                                            OR inhparent = $1::oid AND inhrelid = ANY ($2::oid[])))";

/// The tables that the action changes, or for a COMMIT those that its transaction did.
std::vector<std::uint32_t> tables_changed(const Catalog& catalog,
                                          const std::vector<Footprint>& steps, std::size_t action,
                                          bool whole_transaction) {
  std::vector<std::uint32_t> oids;
  for (std::size_t step = whole_transaction ? 0 : action; step <= action && step < steps.size();
       ++step) {
    Tables tables = steps[step].written;
    for (const Lock& lock : steps[step].locks) {
      if (lock.kind == Lock::Kind::table && lock.mode >= LockMode{TableLock::row_exclusive}) {
        tables.insert(lock.table);
      }
    }
    for (const std::string& table : tables) {
      oids.push_back(catalog.by_name(table)->oid);
    }
  }
  return oids;
}

/// A statement locks the rows that it counts before its triggers and cascades lock any.
bool is_beyond_own_rows(const StatementWords& words, const Footprint& step, const Lock& lock) {
  if (lock.kind != Lock::Kind::row || !step.row_count || !words.starts({"update", "delete"}) ||
      words.has("for")) {
    return false;
  }
  std::set<std::string> earlier;
  for (const Lock& row : step.locks) {
    if (row.identity() == lock.identity()) {
      return earlier.size() >= *step.row_count;
    }
    if (row.kind == Lock::Kind::row && row.table == lock.table) {
      earlier.insert(row.id);
    }
  }
  return false;
}

std::optional<LockCause> foreign_key_cause(Connection& control, const StatementWords& words,
                                           const Relation& table,
                                           const std::vector<std::uint32_t>& changed,
                                           bool is_check) {
  const auto referring = control.exec(referring_keys_sql, table.oid, changed).value<std::string>();
  const auto [acting, action] =
      control.exec(acting_keys_sql, table.oid, changed, words.has("delete") ? "DELETE" : "UPDATE")
          .row()
          .as<std::string, std::string>();
  // A change to a table's definition also locks the other end of its foreign keys.
  const bool defines = words.starts({"create", "alter", "drop", "truncate"});
  if ((is_check || defines) && !(referring + acting).empty()) {
    return LockCause{LockCause::Kind::foreign_key, referring.empty() ? acting : referring};
  }
  if (!action.empty()) {
    return LockCause{.kind = LockCause::Kind::cascade, .name = acting, .action = action};
  }
  return std::nullopt;
}

LockCause::Route route_to(Connection& control, const Catalog& catalog, const StatementWords& words,
                          const Footprint& step, const Relation* table) {
  using Route = LockCause::Route;
  if (table == nullptr) {
    return Route::function;
  }
  if (table->kind == 'S' && words.starts({"insert", "update", "merge", "copy"})) {
    return Route::column_default;
  }
  std::vector<std::uint32_t> named;
  for (const std::string& name : step.read) {
    const Relation& other = *catalog.by_name(name);
    if (words.has(other.bare_name) && (other.kind == 'v' || other.kind == 'm')) {
      return Route::view;
    }
    named.push_back(other.oid);
  }
  if (control.exec(partitioning_sql, table->oid, named).value<bool>()) {
    return Route::partition;
  }
  return words.starts({"call", "do"}) || (words.starts({"select"}) && !words.has("from"))
             ? Route::function
             : Route::unknown;
}

}  // namespace

LockCause find_cause(Connection& control, const Catalog& catalog, std::string_view sql,
                     const std::vector<Footprint>& steps, std::size_t action, const Lock& lock) {
  using Cause = LockCause::Kind;
  if (lock.kind == Lock::Kind::unique_key) {
    return {Cause::unique_index, lock.index};
  }
  const StatementWords words{sql};
  const Footprint& step = steps.at(action);
  const bool is_commit = words.starts({"commit", "end"});
  const Relation* table = catalog.by_name(lock.table);
  const bool is_unasked_key_share =
      lock.mode == LockMode{RowLock::key_share} && !words.has("share");
  const bool is_named = !is_unasked_key_share && (table != nullptr ? words.has(table->bare_name)
                                                                   : words.has_part("_advisory_"));
  if (is_named && !is_beyond_own_rows(words, step, lock)) {
    return {};
  }

  const auto changed = tables_changed(catalog, steps, action, is_commit);
  const bool is_check = is_unasked_key_share || lock.mode == LockMode{TableLock::row_share};
  if (const auto cause = table != nullptr
                             ? foreign_key_cause(control, words, *table, changed, is_check)
                             : std::nullopt) {
    return *cause;
  }
  const auto triggers =
      control
          .exec(firing_triggers_sql, changed, table != nullptr ? table->bare_name : "advisory",
                is_commit, offer_trigger_name)
          .value<std::string>();
  const LockCause::Route route = route_to(control, catalog, words, step, table);
  if (!triggers.empty() && route != LockCause::Route::column_default &&
      !words.starts({"create", "alter", "drop"})) {
    return {Cause::trigger, triggers};
  }
  return is_named ? LockCause{} : LockCause{.kind = Cause::indirect, .route = route};
}

}  // namespace unknot::tool
