// A caller's table as the catalogs describe it.
#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "transaction/state.hpp"
#include "values/names.hpp"

namespace unknot::detail {

struct Column {
  std::string name;
  std::string type;  ///< under any domains, without a length, and fit to stand in SQL
  int type_modifier;

  [[nodiscard]] bool is_integer() const {
    return type == "smallint" || type == "integer" || type == "bigint";
  }
};

struct TableShape {
  TableName name;
  std::vector<Column> columns;
  /// Sets of columns that identify a row. The primary key is first, then the oldest index.
  std::vector<std::vector<std::string>> unique_keys;

  /// Takes no lock on the table. Throws UsageError if there is none of that name.
  static TableShape look_up(TransactionState& state, std::string_view table,
                            std::source_location where);

  /// Throws UsageError if there is none of that name.
  [[nodiscard]] const Column& column(std::string_view text, std::source_location where) const;
};

}  // namespace unknot::detail
