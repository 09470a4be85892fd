#include "lab/table_facts.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

// An update counts as one of the key if it assigns a column that a foreign key could refer to.
constexpr std::string_view table_facts_sql = R"(
  SELECT $1::oid::regclass::text,
         ARRAY(SELECT attname FROM pg_attribute
               WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
         ARRAY(SELECT attname FROM pg_index JOIN pg_attribute
                 ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
               WHERE indrelid = $1::oid AND indisunique AND indpred IS NULL AND indexprs IS NULL),
         ARRAY(SELECT confrelid FROM pg_constraint WHERE conrelid = $1::oid AND contype = 'f'))";

const UniqueIndex* key_of(const Relation& table) {
  const std::vector<UniqueIndex>& indexes = table.unique_indexes;
  const auto whole = std::ranges::find(indexes, false, &UniqueIndex::is_partial);
  return whole != indexes.end() ? &*whole : nullptr;
}

}  // namespace

RelationKind kind_of(const Relation& relation) {
  switch (relation.kind) {
    case 'p':
      return RelationKind::partitioned_table;
    case 'v':
      return RelationKind::view;
    case 'm':
      return RelationKind::materialized_view;
    case 'S':
      return RelationKind::sequence;
    default:
      return RelationKind::table;
  }
}

TableFacts read_table_facts(Connection& connection, const Catalog& catalog, const Relation& table) {
  using Names = std::vector<std::string>;
  const auto [sql, columns, unique, parents] =
      connection.exec(table_facts_sql, table.oid)
          .row()
          .as<std::string, Names, Names, std::vector<std::uint32_t>>();
  TableFacts facts{
      .sql = sql, .columns = columns, .unique_columns = {unique.begin(), unique.end()}};
  if (const UniqueIndex* key = key_of(table)) {
    facts.key = key->columns;
  }
  for (const UniqueIndex& index : table.unique_indexes) {
    facts.unique_indexes[index.name] = index.columns;
  }
  for (const std::uint32_t oid : parents) {
    facts.parents.insert(catalog.by_oid(oid)->name);
  }
  return facts;
}

std::map<std::string, RowKey> read_row_keys(Connection& connection, const Relation& table,
                                            const std::vector<std::string>& addresses) {
  std::map<std::string, RowKey> keys;
  const UniqueIndex* key = key_of(table);
  if (key == nullptr) {
    return keys;
  }
  const std::string sql = fmt::format(
      "SELECT ctid, {0}, rank() OVER (ORDER BY {1}) FROM ONLY {2} "
      "WHERE ctid = ANY ($1::tid[]) AND array_position({0}, NULL) IS NULL",
      key->values_sql, key->order_sql, table.sql);
  for (const Row row : connection.exec(sql, addresses)) {
    const auto [address, values, rank] =
        row.as<std::string, std::vector<std::string>, std::int64_t>();
    keys[address] = {values, rank};
  }
  return keys;
}

}  // namespace unknot::tool
