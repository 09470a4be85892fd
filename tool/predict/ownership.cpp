#include "predict/ownership.hpp"

#include <algorithm>

#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

/// As company_id is after companies, for a schema that declares no foreign keys.
bool is_named_after(const std::string& column, const std::string& table) {
  std::string stem = lower_case(column);
  if (!stem.ends_with("id")) {
    return false;
  }
  stem.resize(stem.size() - (stem.ends_with("_id") ? 3 : 2));
  return stem.size() >= 3 &&
         lower_case(table).find(stem.substr(0, stem.size() - 1)) != std::string::npos;
}

Columns declared_references(const KeyedLock& row, const std::string& parent,
                            const SchemaKeys& schema) {
  Columns columns;
  const auto [first, last] = schema.at(row.table).references.equal_range(parent);
  std::transform(first, last, std::back_inserter(columns),
                 [](const auto& reference) { return reference.second; });
  return columns;
}

bool is_in_a_key(const std::string& column, const TableKeys& table) {
  return std::ranges::any_of(
      table.unique, [&](const Columns& key) { return std::ranges::count(key, column) > 0; });
}

Columns likely_references(const KeyedLock& row, const std::string& parent,
                          const SchemaKeys& schema) {
  Columns columns;
  for (const auto& [column, value] : row.values.columns) {
    if (is_named_after(column, parent) ||
        (column != "id" && is_in_a_key(column, schema.at(parent)))) {
      columns.push_back(column);
    }
  }
  return columns;
}

/// An upserted key shows none of its row's other columns, so it gets the benefit of the doubt.
bool refers_to(const KeyedLock& row, const Columns& columns, const KeyedLock& guard,
               const TableKeys& guard_keys) {
  return std::ranges::any_of(columns, [&](const std::string& column) {
    const auto value = row.values.columns.find(column);
    return value == row.values.columns.end() ||
           std::ranges::any_of(guard.values.columns, [&](const auto& own) {
             return own.second == value->second && is_in_a_key(own.first, guard_keys);
           });
  });
}

bool is_owned(const KeyRun& rows, const KeyedLock& guard, const SchemaKeys& schema) {
  Columns columns = declared_references(*rows.front(), guard.table, schema);
  if (columns.empty()) {
    if (ancestors_of(rows.front()->table, schema).contains(guard.table)) {
      return true;
    }
    columns = likely_references(*rows.front(), guard.table, schema);
  }
  return std::ranges::all_of(rows, [&](const KeyedLock* row) {
    return refers_to(*row, columns, guard, schema.at(guard.table));
  });
}

}  // namespace

Tables tables_owned_by(const KeyedLock& guard, const Runs& runs, const SchemaKeys& schema) {
  Tables owned{guard.table};
  for (const auto& [family, rows] : runs) {
    if (is_owned(rows, guard, schema)) {
      owned.insert(rows.front()->table);
    }
  }
  return owned;
}

}  // namespace unknot::tool
