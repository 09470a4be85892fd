// The SQL that finds a table's rows by a unique key, in the table's one lock order.
#pragma once

#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/key.hpp>

#include "locks/table_shape.hpp"

namespace unknot::detail {

class RowFinder {
 public:
  /// Throws UsageError unless `key_columns` exist and are unique together.
  RowFinder(const TableShape& table, std::span<const std::string> key_columns,
            std::source_location where);

  /// Selects each found key's index in `keys`, then `columns` (of `target`, each after a comma).
  [[nodiscard]] Statement select(std::span<const Key> keys, std::string_view columns,
                                 std::string_view locking_clause, std::source_location where) const;

  /// For a statement that calls the table `target`.
  [[nodiscard]] const std::string& order_by_sql() const { return order_by_sql_; }
  /// Columns for select(): the values that rows are ordered by.
  [[nodiscard]] const std::string& identity_sql() const { return identity_sql_; }
  [[nodiscard]] std::size_t identity_size() const { return identity_size_; }
  /// A column for select(): whether the row sorts before an identity given in further parameters.
  [[nodiscard]] const std::string& is_below_sql() const { return is_below_sql_; }
  [[nodiscard]] const TableName& table() const { return table_; }
  [[nodiscard]] const std::vector<Column>& key_columns() const { return key_columns_; }

 private:
  TableName table_;
  std::vector<Column> key_columns_;
  std::string from_sql_;
  std::string order_by_sql_;
  std::string identity_sql_;
  std::size_t identity_size_ = 0;
  std::string is_below_sql_;
};

/// The type to bind a column's keys as. Integers are widened, so that a key too large for the
/// column is simply not found.
std::string_view key_type(const Column& column);

}  // namespace unknot::detail
