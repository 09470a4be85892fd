// The flags that say where the accounts are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <unknot/transfer.hpp>

#include "cli/command.hpp"

namespace unknot::tool {

struct AccountFlags {
  /// Returns `before`, these flags, and then `after`.
  std::vector<Flag> between(std::vector<Flag> before, const std::vector<Flag>& after) {
    before.insert(before.end(),
                  {{"--table", &table, "The table of accounts", "TABLE", true},
                   {"--key-column", &accounts.key_column, "Its unique key", "COLUMN"},
                   {"--balance-column", &accounts.balance_column, "Its balance", "COLUMN"}});
    before.insert(before.end(), after.begin(), after.end());
    return before;
  }

  const Accounts& parsed() {
    accounts.table = table.value_or("");
    return accounts;
  }

  std::optional<std::string> table;
  Accounts accounts;
};

}  // namespace unknot::tool
