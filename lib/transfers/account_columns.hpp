// The columns that Accounts names, as the catalogs describe them.
#pragma once

#include <optional>
#include <source_location>
#include <string>
#include <string_view>

#include <unknot/transfer.hpp>

#include "locks/table_shape.hpp"

namespace unknot::detail {

struct AccountColumns {
  /// Throws UsageError unless they exist and suit their purposes.
  AccountColumns(const TableShape& table, const Accounts& accounts, std::source_location where);

  /// Account keys come from outside. A malformed one names no account, and must not raise an error.
  [[nodiscard]] bool could_be_key(std::string_view text) const;

  Column key;
  Column balance;
  std::optional<int> scale;  ///< the balance column's, if it has one
  // These two are expressions on a row called `target`.
  std::string limit_sql = "0";
  std::optional<std::string> currency_sql;
};

}  // namespace unknot::detail
