#include "record/catalog.hpp"

namespace unknot::tool {
namespace {

constexpr std::uint32_t first_user_oid = 16'384;

constexpr std::string_view known_tables_sql = R"(
  SELECT c.oid, c.relfilenode, t.oid, t.relpersistence = 'u',
         CASE WHEN t.relkind IN ('S', 't') OR t.relpersistence = 't' OR t.oid < 16384 THEN ''
              WHEN nspname = 'public' THEN t.relname ELSE nspname || '.' || t.relname END
  FROM pg_catalog.pg_class AS c
  LEFT JOIN pg_catalog.pg_index ON indexrelid = c.oid
  JOIN pg_catalog.pg_class AS t ON t.oid = coalesce(indrelid, c.oid)
  JOIN pg_catalog.pg_namespace AS n ON n.oid = t.relnamespace
  WHERE c.oid >= 16384 OR c.relfilenode >= 16384)";

const KnownTable no_table;

}  // namespace

void Catalog::learn(Connection& connection, std::uint32_t database) {
  const bool is_first_look = by_oid(database, 0) == nullptr;
  for (const Row row : connection.exec(known_tables_sql)) {
    const auto [oid, file_node, table, is_unlogged, name] =
        row.as<std::uint32_t, std::uint32_t, std::uint32_t, bool, std::string>();
    const KnownTable* known = by_oid(database, table);
    add(database, oid, file_node,
        {name, is_unlogged, known != nullptr ? known->is_new : !is_first_look});
  }
  add(database, 0, 0, {});
}

void Catalog::add(std::uint32_t database, std::uint32_t oid, std::uint32_t file_node,
                  const KnownTable& table) {
  const std::scoped_lock lock{mutex_};
  const auto key = std::tuple{table.name, table.is_unlogged, table.is_new};
  const KnownTable* kept = &tables_.try_emplace(key, table).first->second;
  by_oid_[{database, oid}] = kept;
  by_file_node_[{database, file_node}] = kept;
}

const KnownTable* Catalog::by_oid(std::uint32_t database, std::uint32_t oid) const {
  const std::scoped_lock lock{mutex_};
  const auto found = by_oid_.find({database, oid});
  return found != by_oid_.end() ? found->second : nullptr;
}

const KnownTable* Catalog::by_file_node(std::uint32_t database, std::uint32_t file_node) const {
  if (file_node < first_user_oid) {
    return &no_table;
  }
  const std::scoped_lock lock{mutex_};
  const auto found = by_file_node_.find({database, file_node});
  return found != by_file_node_.end() ? found->second : nullptr;
}

}  // namespace unknot::tool
