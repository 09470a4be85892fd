#include "check/saved_rows.hpp"

#include <fmt/format.h>

namespace unknot::tool {
namespace {

constexpr std::int64_t max_saved_bytes = 32'000'000;

constexpr std::string_view filled_tables_sql = R"(
  SELECT oid, pg_relation_size(oid) FROM unnest($1::oid[]) AS oid WHERE pg_relation_size(oid) > 0)";

constexpr std::string_view always_firing_sql =
    "SELECT EXISTS (SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R'))";

constexpr std::string_view save_statistics_sql = R"(
  DISCARD TEMP;
  CREATE TEMP TABLE unknot_statistics AS
  SELECT oid AS relation, relpages, reltuples, relallvisible FROM pg_class
  WHERE oid = ANY ('{{{0}}}') OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY ('{{{0}}}')))";

// A table that claims to have no triggers can be emptied without the tables that refer to it.
constexpr std::string_view empty_tables_sql = R"(
  BEGIN;
  SET LOCAL session_replication_role = replica;
  UPDATE pg_class SET relhastriggers = false WHERE oid = ANY ('{{{}}}') AND relhastriggers;
  TRUNCATE {})";

constexpr std::string_view restore_triggers_sql = R"(
  UPDATE pg_class SET relhastriggers = true
  WHERE oid IN (SELECT tgrelid FROM pg_trigger WHERE tgrelid = ANY ('{{{}}}'));)";

constexpr std::string_view restore_statistics_sql = R"(
  UPDATE pg_class AS now
  SET relpages = was.relpages, reltuples = was.reltuples, relallvisible = was.relallvisible
  FROM pg_temp.unknot_statistics AS was
  WHERE now.oid = was.relation AND now.oid >= 16384
    AND (now.relpages, now.reltuples) <> (was.relpages, was.reltuples);)";

std::vector<std::uint32_t> plain_tables_among(const Catalog& catalog, const Tables& tables) {
  std::vector<std::uint32_t> oids;
  for (const std::string& name : tables) {
    if (const Relation& table = *catalog.by_name(name); table.kind == 'r') {
      oids.push_back(table.oid);
    }
  }
  return oids;
}

}  // namespace

std::optional<SavedRows> SavedRows::save(Connection& connection, Catalog& catalog,
                                         const Tables& tables) {
  const std::vector<std::uint32_t> oids = plain_tables_among(catalog, tables);
  const auto found = connection.exec(Batch{}.add(filled_tables_sql, oids).add(always_firing_sql));
  std::int64_t bytes = 0;
  for (const std::int64_t size : found[0].column<std::int64_t>(1)) {
    bytes += size;
  }
  if (bytes > max_saved_bytes || found[1].value<bool>()) {
    return std::nullopt;
  }

  SavedRows saved;
  Tables with_gaps;
  connection.exec_script(fmt::format(save_statistics_sql, fmt::join(oids, ",")));
  for (const std::uint32_t oid : found[0].column<std::uint32_t>()) {
    const Relation& table = *catalog.by_oid(oid);
    const std::string copy = fmt::format("pg_temp.unknot_saved_{}", oid);
    const std::string columns = insertable_columns(connection, table);
    connection.exec(
        fmt::format("CREATE TABLE {} AS SELECT * FROM ONLY {} ORDER BY ctid", copy, table.sql));
    saved.refill_sql_[oid] =
        fmt::format("INSERT INTO {} {} OVERRIDING SYSTEM VALUE SELECT {} FROM {} ORDER BY ctid;",
                    table.sql, columns.empty() ? "" : '(' + columns + ')', columns, copy);
    // Rows are known by their address, which must be the same before and after a restore.
    const std::string differs = fmt::format(
        "SELECT EXISTS (SELECT ctid FROM ONLY {0} EXCEPT SELECT ctid FROM {1}) "
        "OR (SELECT reloptions IS NOT NULL OR reltoastrelid <> 0 AND pg_relation_size(oid) > 8192 "
        "FROM pg_class WHERE oid = {2})",
        table.sql, copy, oid);
    if (connection.exec(differs).value<bool>()) {
      with_gaps.insert(table.name);
    }
  }
  saved.restore(connection, catalog, with_gaps);
  return saved;
}

void SavedRows::restore(Connection& connection, Catalog& catalog, const Tables& tables) const {
  const std::vector<std::uint32_t> oids = plain_tables_among(catalog, tables);
  if (oids.empty()) {
    return;
  }
  std::vector<std::string> names;
  std::string refill;
  for (const std::uint32_t oid : oids) {
    names.push_back("ONLY " + catalog.by_oid(oid)->sql);
    if (const auto rows = refill_sql_.find(oid); rows != refill_sql_.end()) {
      refill += rows->second;
    }
  }
  connection.exec_script(
      fmt::format(empty_tables_sql, fmt::join(oids, ","), fmt::join(names, ", ")));
  refresh_file_nodes(connection, catalog);
  connection.exec_script(refill + fmt::format(restore_triggers_sql, fmt::join(oids, ",")) +
                         std::string{restore_statistics_sql} + "COMMIT");
}

}  // namespace unknot::tool
