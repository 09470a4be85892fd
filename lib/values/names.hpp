// Table and column names from callers. A name is taken as written, capitals and spaces included.
// A dot separates schema from table, and SQL's double quotes protect a part that holds one.
#pragma once

#include <source_location>
#include <string>
#include <string_view>

namespace unknot::detail {

inline constexpr std::string_view table_name_hint =
    "Names are case-sensitive. Outside the search path, write schema.table.";

std::string quote_identifier(std::string_view name);

std::string parse_name(std::string_view text, std::source_location where);

struct TableName {
  std::string schema;  ///< empty to follow the search path
  std::string name;

  static TableName parse(std::string_view text, std::source_location where);
  [[nodiscard]] std::string sql() const;
};

}  // namespace unknot::detail
