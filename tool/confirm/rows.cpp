#include "confirm/rows.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "observe/wal.hpp"
#include "sql/literal.hpp"
#include "sql/literals.hpp"

namespace unknot::tool {

std::string rows_query(const Relation& table, const std::string& condition) {
  std::string columns;
  for (const Column& column : table.columns) {
    columns += ", " + column.sql;
  }
  return fmt::format("SELECT tableoid, ctid{} FROM {}{} WHERE {}", columns,
                     table.kind == 'p' ? "" : "ONLY ", table.sql, condition);
}

std::string at_addresses(const std::vector<std::string>& addresses) {
  return fmt::format(R"(ctid = ANY ('{{"{}"}}'))", fmt::join(addresses, R"(",")"));
}

FoundRows rows_in(const Result& result, const Relation& table) {
  FoundRows rows;
  for (const Row row : result) {
    auto image = std::make_shared<RowImage>(RowImage{&table});
    for (std::size_t column = 2; column < result.column_count(); ++column) {
      image->values.push_back(row.get<Value>(column));
    }
    rows[{row.get<std::uint32_t>(0), TupleAddress::parse(row.get<std::string>(1)).number()}] =
        std::move(image);
  }
  return rows;
}

FoundRows rows_at(Connection& connection, const Relation& table,
                  const std::vector<std::string>& addresses) {
  return addresses.empty()
             ? FoundRows{}
             : rows_in(connection.exec(rows_query(table, at_addresses(addresses))), table);
}

std::string matching_any(const std::vector<Selector>& selectors) {
  std::string condition = "false";
  for (const auto& [table, place, values] : selectors) {
    // As text, no value can be invalid. As numbers, an index can be used.
    const Column& column = table->columns.at(place);
    const bool are_numbers =
        column.type == Column::Type::integer && std::ranges::all_of(values, is_integer);
    std::vector<std::string> constants;
    constants.reserve(values.size());
    for (const std::string& value : values) {
      constants.push_back(are_numbers ? value : sql_literal(value));
    }
    if (!constants.empty()) {
      condition += fmt::format(" OR {}{} IN ({})", column.sql, are_numbers ? "" : "::text",
                               fmt::join(constants, ", "));
    }
  }
  return condition;
}

std::string matching_key(const RowImage& row) {
  std::vector<std::string> conditions;
  for (const std::size_t place : row.table->key) {
    const Column& column = row.table->columns[place];
    const Value& value = row.values[place];
    // A table without a key may have a column that cannot be compared.
    const char* cast = column.type == Column::Type::other ? "::text" : "";
    conditions.push_back(value ? fmt::format("{}{} = {}", column.sql, cast, sql_literal(*value))
                               : column.sql + " IS NULL");
  }
  return fmt::format("{}", fmt::join(conditions, " AND "));
}

std::string insert_rows_sql(const Relation& table, const std::vector<const RowImage*>& rows) {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> values(rows.size());
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    if (table.columns[place].is_generated) {
      continue;
    }
    names.push_back(table.columns[place].sql);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const Value& value = rows[row]->values.at(place);
      values[row].push_back(value ? sql_literal(*value) : "NULL");
    }
  }
  std::vector<std::string> lists;
  lists.reserve(values.size());
  for (const std::vector<std::string>& row : values) {
    lists.push_back(fmt::format("({})", fmt::join(row, ", ")));
  }
  const bool can_skip = std::ranges::none_of(table.unique_indexes, &UniqueIndex::is_deferrable);
  return rows.empty() || names.empty()
             ? ""
             : fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE VALUES {}{};", table.sql,
                           fmt::join(names, ", "), fmt::join(lists, ", "),
                           can_skip ? " ON CONFLICT DO NOTHING" : "");
}

void change_quietly(Connection& connection, const std::string& sql) {
  if (!sql.empty()) {
    connection.exec_script("SET LOCAL session_replication_role = replica;" + sql);
  }
}

}  // namespace unknot::tool
