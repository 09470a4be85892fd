#include "predict/table_keys.hpp"

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view partition_roots_sql = R"(
  SELECT oid, pg_partition_root(oid)::oid FROM pg_class WHERE relispartition AND relkind = 'r')";

constexpr std::string_view foreign_key_columns_sql = R"(
  SELECT conrelid, confrelid, attname
  FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
  WHERE contype = 'f')";

/// An expression such as lower(email) stands for its last name.
Columns plain_columns(const UniqueIndex& index) {
  Columns columns;
  for (const std::string& part : index.columns) {
    const std::vector<std::string> words = sql_words(part.substr(0, part.find("::")));
    columns.push_back(words.empty() ? part : words.back());
  }
  return columns;
}

}  // namespace

SchemaKeys read_schema_keys(Connection& connection, const Relations& relations) {
  SchemaKeys schema;
  for (const auto& [oid, relation] : relations.all()) {
    if (relation.is_table()) {
      TableKeys& keys = schema[relation.name] = {.root = relation.name};
      for (const UniqueIndex& index : relations.unique_indexes(oid)) {
        keys.unique.push_back(plain_columns(index));
      }
    }
  }
  const auto name_in = [&](const Row& row, std::size_t column) {
    const Relation* table = relations.by_oid(row.get<std::uint32_t>(column));
    return table != nullptr ? table->name : "";  // a temporary one
  };
  for (const Row row : connection.exec(partition_roots_sql)) {
    schema[name_in(row, 0)].root = name_in(row, 1);
  }
  for (const Row row : connection.exec(foreign_key_columns_sql)) {
    schema[name_in(row, 0)].references.emplace(name_in(row, 1), row.get<std::string>(2));
  }
  return schema;
}

Tables ancestors_of(const std::string& table, const SchemaKeys& schema) {
  Tables ancestors;
  std::vector<std::string> unvisited{table};
  while (!unvisited.empty()) {
    const TableKeys& keys = schema.at(unvisited.back());
    unvisited.pop_back();
    for (const auto& [parent, column] : keys.references) {
      if (ancestors.insert(parent).second) {
        unvisited.push_back(parent);
      }
    }
  }
  return ancestors;
}

}  // namespace unknot::tool
