#include "locks/row_finder.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace unknot::detail {
namespace {

void require_unique(const TableShape& table, const std::vector<std::string>& names,
                    std::source_location where) {
  const auto is_given = [&](const std::string& name) {
    return std::ranges::count(names, name) > 0;
  };
  const auto is_covered = [&](const auto& key) { return std::ranges::all_of(key, is_given); };
  if (std::ranges::none_of(table.unique_keys, is_covered)) {
    throw UsageError{{.message = fmt::format("({}) is not a unique key of table {}",
                                             fmt::join(names, ", "), table.name.sql()),
                      .hint = "Use the primary key, or add a unique index that is not partial. A "
                              "view has none, nor has a table with INHERITS children.",
                      .where = where}};
  }
}

/// The table's first unique key, so that callers who find rows by different keys still agree. The
/// given columns follow, to break ties between NULLs.
std::vector<std::string> order_by(const TableShape& table, const std::vector<std::string>& given) {
  std::vector<std::string> names = table.unique_keys.front();
  for (const std::string& name : given) {
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  for (std::string& name : names) {
    name = "target." + quote_identifier(name);
  }
  return names;
}

}  // namespace

std::string_view key_type(const Column& column) {
  return column.is_integer() ? "bigint" : std::string_view{column.type};
}

RowFinder::RowFinder(const TableShape& table, std::span<const std::string> key_columns,
                     std::source_location where)
    : table_(table.name) {
  std::vector<std::string> names;
  std::vector<std::string> arrays;
  std::vector<std::string> aliases;
  std::vector<std::string> matches;
  for (const std::string& text : key_columns) {
    const Column& column = key_columns_.emplace_back(table.column(text, where));
    const std::size_t number = key_columns_.size();
    names.push_back(column.name);
    arrays.push_back(fmt::format("${}::{}[]", number, key_type(column)));
    aliases.push_back(fmt::format("key{}", number));
    matches.push_back(
        fmt::format("target.{} = wanted.key{}", quote_identifier(column.name), number));
  }
  require_unique(table, names, where);
  from_sql_ = fmt::format(
      "FROM unnest({}) WITH ORDINALITY AS wanted({}, place) JOIN {} AS target ON {}",
      fmt::join(arrays, ", "), fmt::join(aliases, ", "), table_.sql(), fmt::join(matches, " AND "));
  std::vector<std::string> ordering = order_by(table, names);
  order_by_sql_ = fmt::format("ORDER BY {}", fmt::join(ordering, ", "));

  identity_size_ = table.unique_keys.front().size();
  ordering.resize(identity_size_);
  std::vector<std::string> bounds;
  for (std::size_t part = 1; part <= identity_size_; ++part) {
    bounds.push_back(fmt::format("${}", key_columns_.size() + part));
  }
  identity_sql_ = fmt::format(", {}", fmt::join(ordering, ", "));
  is_below_sql_ = fmt::format(", ({}) < ({})", fmt::join(ordering, ", "), fmt::join(bounds, ", "));
}

Statement RowFinder::select(std::span<const Key> keys, std::string_view columns,
                            std::string_view locking_clause, std::source_location where) const {
  std::vector<std::vector<std::string_view>> arrays(key_columns_.size());
  for (const Key& key : keys) {
    if (key.parts().size() != arrays.size()) {
      throw UsageError{{.message = fmt::format("key {} has {} part(s), for {} key column(s)",
                                               key.to_string(), key.parts().size(), arrays.size()),
                        .where = where}};
    }
    for (std::size_t part = 0; part < arrays.size(); ++part) {
      arrays[part].emplace_back(key.parts()[part]);
    }
  }
  Statement statement{.text = fmt::format("SELECT wanted.place - 1{} {} {} {}", columns, from_sql_,
                                          order_by_sql_, locking_clause),
                      .where = where};
  for (const auto& array : arrays) {
    statement.parameters.push_back({.text = encode(array)});
  }
  return statement;
}

}  // namespace unknot::detail
