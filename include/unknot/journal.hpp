// Reads the journal of transfers: by id, by account, or all of it as it grows.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/pool.hpp>
#include <unknot/transfer.hpp>

namespace unknot {

/// What every view of a leg has.
struct Journalled {
  /// Rises in the order in which an account's legs were applied. It has gaps.
  std::int64_t position = 0;
  Timestamp created_at{};
  std::string id{};  ///< the transfer's
  int leg = 1;       ///< counted from 1
  int legs = 1;
  std::string reverses{};  ///< the id of the transfer that this one reverses, if any
  std::string metadata{};  ///< JSON, or empty
};

/// A balance is empty if the leg was written by a release that kept none.
struct JournalEntry : Journalled {
  std::string account_table{};
  std::string from{};
  std::string to{};
  Decimal amount{};
  std::optional<Decimal> from_balance{};  ///< afterwards
  std::optional<Decimal> to_balance{};
};

/// A leg as one of its two accounts sees it.
struct HistoryLine : Journalled {
  std::string other_account{};
  Decimal change{};                  ///< negative if money left
  std::optional<Decimal> balance{};  ///< afterwards; empty as in JournalEntry
};

/// The transfer's legs in order, or none if no transfer has this id.
std::vector<JournalEntry> find_transfer(
    Transaction& tx, std::string_view id,
    std::source_location where = std::source_location::current());

struct HistoryPage {
  std::size_t max_rows = 100;
  /// To get the next page, the position of the last line of this one.
  std::optional<std::int64_t> past_position{};
  bool oldest_first = false;
};

/// Throws UsageError if neither the table nor the journal knows the account.
std::vector<HistoryLine> account_history(
    Transaction& tx, const Accounts& accounts, const Key& account, const HistoryPage& page = {},
    std::source_location where = std::source_location::current());

struct FollowOptions {
  std::size_t max_rows = 1000;
  /// How long to wait for an earlier transfer that is still open, if nothing precedes it.
  std::chrono::milliseconds max_wait = std::chrono::seconds{5};
};

/// The legs after a position, in order. It stops short of any that may yet commit, so passing the
/// last position to the next call gives every leg exactly once. Start from 0.
std::vector<JournalEntry> follow_journal(
    Pool& pool, std::int64_t after_position, const FollowOptions& options = {},
    std::source_location where = std::source_location::current());

}  // namespace unknot
