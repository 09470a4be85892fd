#include "locks/table_shape.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace unknot::detail {
namespace {

constexpr std::string_view exists_sql = "SELECT pg_catalog.to_regclass($1) IS NOT NULL";

constexpr std::string_view columns_sql = R"(
  WITH RECURSIVE typed(number, name, type, modifier) AS (
    SELECT attnum, attname, atttypid, atttypmod FROM pg_catalog.pg_attribute
    WHERE attrelid = pg_catalog.to_regclass($1) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT number, name, typbasetype, typtypmod FROM typed
    JOIN pg_catalog.pg_type ON pg_type.oid = type AND typtype = 'd'
  )
  SELECT name, pg_catalog.format_type(type, -1), modifier FROM typed
  WHERE (SELECT typtype <> 'd' FROM pg_catalog.pg_type WHERE oid = type)
  ORDER BY number)";

// An index does not reach the children of a table that is inherited from.
constexpr std::string_view unique_keys_sql = R"(
  SELECT ARRAY(SELECT attname FROM unnest(indkey) WITH ORDINALITY AS part(number, place)
               JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = number
               WHERE place <= indnkeyatts ORDER BY place)
  FROM pg_catalog.pg_index
  WHERE indrelid = pg_catalog.to_regclass($1)
    AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class ON oid = inhparent
                    WHERE inhparent = indrelid AND relkind <> 'p')
  ORDER BY indisprimary DESC, indexrelid)";

}  // namespace

TableShape TableShape::look_up(TransactionState& state, std::string_view table,
                               std::source_location where) {
  TableShape shape{.name = TableName::parse(table, where), .columns = {}, .unique_keys = {}};
  const std::string quoted = shape.name.sql();
  const std::vector<Result> found = state.look_up({detail::bind({exists_sql, where}, quoted),
                                                   detail::bind({columns_sql, where}, quoted),
                                                   detail::bind({unique_keys_sql, where}, quoted)});
  if (!found[0].value<bool>()) {
    throw UsageError{{.message = fmt::format("there is no table {}", quoted),
                      .hint = std::string{table_name_hint},
                      .where = where}};
  }
  for (const Row row : found[1]) {
    auto [name, type, modifier] = row.as<std::string, std::string, int>();
    shape.columns.push_back({std::move(name), std::move(type), modifier});
  }
  shape.unique_keys = found[2].column<std::vector<std::string>>();
  return shape;
}

const Column& TableShape::column(std::string_view text, std::source_location where) const {
  const std::string wanted = parse_name(text, where);
  const auto found = std::ranges::find(columns, wanted, &Column::name);
  if (found == columns.end()) {
    const auto names = std::views::transform(columns, &Column::name);
    throw UsageError{
        {.message = fmt::format("table {} has no column {}", name.sql(), quote_identifier(wanted)),
         .hint = fmt::format("Its columns are: {}.", fmt::join(names, ", ")),
         .where = where}};
  }
  return *found;
}

}  // namespace unknot::detail
