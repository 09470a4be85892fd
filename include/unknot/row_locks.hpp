// Locks rows in one order whatever order their keys are given in, so that two callers who each
// lock a table's rows in a single call cannot deadlock on them.
#pragma once

#include <cstddef>
#include <source_location>
#include <string_view>
#include <vector>

#include <unknot/key.hpp>
#include <unknot/transaction.hpp>
#include <unknot/wait.hpp>

namespace unknot {

/// Weakest first. An UPDATE that changes no key takes no_key_update, which unlike `update` lets
/// others insert rows that refer to this one.
enum class RowLock { key_share, share, no_key_update, update };

struct RowLockOptions {
  RowLock strength = RowLock::no_key_update;
  Wait wait = Wait::forever();
};

/// Each distinct key that was asked for is in exactly one of these.
struct LockedRows {
  std::vector<Key> locked{};   ///< in the order in which they were locked
  std::vector<Key> missing{};  ///< no such row, so nothing is locked
  std::vector<Key> skipped{};  ///< held by someone else, under Wait::skip_locked()

  [[nodiscard]] bool all_locked() const noexcept { return missing.empty() && skipped.empty(); }
};

inline constexpr std::size_t max_row_keys = 1'000'000;

/// Locks the rows of `table` whose `key_columns` equal `keys`, until the transaction ends. The
/// columns must be unique together. The order is that of `ORDER BY` the table's primary key.
///
///   lock_rows(tx, "accounts", "id", {payer, payee});
///   lock_rows(tx, "shop.stock", {"depot", "sku"}, {{1, "bolt"}, {2, "nut"}});
LockedRows lock_rows(Transaction& tx, std::string_view table, const Names& key_columns,
                     const Keys& keys, const RowLockOptions& options = {},
                     std::source_location where = std::source_location::current());

}  // namespace unknot
