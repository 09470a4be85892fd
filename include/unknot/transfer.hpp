// Moves money between two rows of your own table and writes a journal row, all or nothing. Needs
// unknot's tables: see migrate().
#pragma once

#include <iosfwd>
#include <source_location>
#include <string>
#include <string_view>

#include <unknot/decimal.hpp>
#include <unknot/key.hpp>
#include <unknot/transaction.hpp>

namespace unknot {

/// Where the balances are. The key column must be unique, and the balance numeric or an integer.
struct Accounts {
  std::string table = "accounts";
  std::string key_column = "id";
  std::string balance_column = "balance";
  /// Makes a transfer with an empty id a UsageError, since a repeat of it would pay again.
  bool require_id = false;
};

struct Transfer {
  Key from;
  Key to;
  Decimal amount;
  /// The idempotency key: money moves once per id. Left empty, a unique one is made up, which
  /// covers unknot's own retries but not yours.
  std::string id{};
};

/// Only `applied` changes anything.
enum class TransferOutcome {
  applied,
  already_applied,  ///< this id was applied before, with the same accounts and amount
  insufficient_funds,
  unknown_account,
  same_account,
  key_reused,      ///< this id was applied before, with other contents
  invalid_amount,  ///< zero, negative, or more decimals than the balance column holds
};

/// The enumerator's name.
std::string_view to_string(TransferOutcome outcome);
std::ostream& operator<<(std::ostream& out, TransferOutcome outcome);

struct [[nodiscard]] TransferResult {
  TransferOutcome outcome;
  std::string id{};
  /// Why it was refused, for people to read. Empty if ok().
  std::string reason{};

  /// Whether the money has moved, now or before.
  [[nodiscard]] bool ok() const noexcept {
    return outcome == TransferOutcome::applied || outcome == TransferOutcome::already_applied;
  }
};

/// Transfers inside the caller's transaction, which stays usable after a refusal. For transfers
/// that stand alone, TransferBatcher is several times faster.
TransferResult transfer(Transaction& tx, const Accounts& accounts, Transfer request,
                        std::source_location where = std::source_location::current());

}  // namespace unknot
