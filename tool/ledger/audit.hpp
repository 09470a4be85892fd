// Checks balances against the journal, as of one moment, and takes no lock that stops a transfer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <unknot/pool.hpp>

namespace unknot::tool {

/// The first place at which an account's balance is not what the legs before it leave.
struct Mismatch {
  struct Place {
    std::int64_t position;
    std::string id;
  };
  std::string account;
  std::optional<Place> last_agreed;  ///< empty for the opening balance
  std::optional<Place> noticed_at;   ///< empty for the balance in the table
  std::string expected;
  std::optional<std::string> found;  ///< empty if the account is gone
};

struct LedgerAudit {
  std::string table;
  std::string balance_column;
  std::int64_t legs = 0;
  std::int64_t accounts_checked = 0;
  /// These have legs, but none with a balance to compare with.
  std::int64_t accounts_unchecked = 0;
  /// These held money before their first leg, or have none, and no opening balance was given.
  std::int64_t accounts_opened_with_money = 0;
  std::int64_t accounts_at_odds = 0;
  std::vector<Mismatch> mismatches{};  ///< of the first 1,000 accounts
};

struct AuditOptions {
  std::optional<std::string> table;  ///< by default, every table that the journal names
  std::optional<Decimal> opening_balance;
};

/// One result for each table and balance column. None if the journal has no such transfer.
std::vector<LedgerAudit> audit(Pool& pool, const AuditOptions& options);

}  // namespace unknot::tool
