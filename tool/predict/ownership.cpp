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

/// The columns of `row` that hold a key of `parent`.
Columns columns_referring(const KeyedLock& row, const std::string& parent,
                          const SchemaKeys& schema) {
  Columns columns;
  const auto [first, last] = schema.at(row.table).references.equal_range(parent);
  std::transform(first, last, std::back_inserter(columns),
                 [](const auto& reference) { return reference.second; });
  for (const auto& entry : row.values.columns) {
    const std::string& column = entry.first;
    const bool is_parents_key =
        column != "id" && std::ranges::any_of(schema.at(parent).unique, [&](const Columns& key) {
          return std::ranges::count(key, column) > 0;
        });
    if (is_parents_key || is_named_after(column, parent)) {
      columns.push_back(column);
    }
  }
  return columns;
}

/// An upserted key shows none of its row's other columns, so it gets the benefit of the doubt.
bool refers_to(const KeyedLock& row, const Columns& columns, const KeyedLock& guard) {
  return std::ranges::any_of(columns, [&](const std::string& column) {
    const auto value = row.values.columns.find(column);
    if (value == row.values.columns.end()) {
      return true;
    }
    return std::ranges::any_of(guard.values.columns, [&](const auto& own) {
      const bool is_key =
          own.first == column || std::ranges::count(guard.values.key_columns, own.first) > 0;
      return is_key && own.second == value->second;
    });
  });
}

bool is_owned(const std::vector<const KeyedLock*>& rows, const KeyedLock& guard,
              const SchemaKeys& schema) {
  const Columns columns = columns_referring(*rows.front(), guard.table, schema);
  if (!columns.empty()) {
    return std::ranges::all_of(
        rows, [&](const KeyedLock* row) { return refers_to(*row, columns, guard); });
  }
  return ancestors_of(rows.front()->table, schema).contains(guard.table);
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
