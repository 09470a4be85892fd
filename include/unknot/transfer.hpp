// Moves money between rows of your own table and writes it to a journal, all or nothing. Needs
// unknot's tables: see migrate().
#pragma once

#include <iosfwd>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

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
  /// A column with each account's lowest balance, or NULL for none. If empty, that is zero for all.
  std::string limit_column{};
  /// If set, a leg is refused unless both of its accounts have the same value here.
  std::string currency_column{};
};

struct Transfer {
  Key from;
  Key to;
  Decimal amount;
  /// The idempotency key: money moves once per id. Left empty, a unique one is made up, which
  /// covers unknot's own retries but not yours.
  std::string id{};
  /// JSON of up to 64 KiB, kept in the journal. A repeat's metadata is ignored.
  std::string metadata{};
};

struct Leg {
  Key from;
  Key to;
  Decimal amount;
};

/// Up to 1,000 legs, all or nothing. Each is judged against the balances that those before it
/// leave.
struct MultiLegTransfer {
  std::vector<Leg> legs;
  std::string id{};
  std::string metadata{};
};

/// Sends back every leg of an earlier transfer, the last one first.
struct Reversal {
  std::string reverses;  ///< the earlier transfer's id
  std::string id{};
  std::string metadata{};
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
  currency_mismatch,
  unknown_transfer,  ///< there is no such transfer to reverse
  already_reversed,  ///< under another id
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

struct [[nodiscard]] MultiLegResult : TransferResult {
  /// The leg that was refused, counted from 1. Empty unless the refusal is about one leg.
  std::optional<int> leg{};
};

/// These work inside the caller's transaction, which stays usable after a refusal. For transfers
/// that stand alone, TransferBatcher is several times faster.
TransferResult transfer(Transaction& tx, const Accounts& accounts, Transfer request,
                        std::source_location where = std::source_location::current());
MultiLegResult transfer_legs(Transaction& tx, const Accounts& accounts, MultiLegTransfer request,
                             std::source_location where = std::source_location::current());
MultiLegResult reverse_transfer(Transaction& tx, const Accounts& accounts, Reversal request,
                                std::source_location where = std::source_location::current());

}  // namespace unknot
