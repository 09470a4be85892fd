// Waits that PostgreSQL never reports, as plain data. All the text in them may come from users.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/call_site.hpp"
#include "model/deadlock.hpp"

namespace unknot::tool {

struct SitedSql {
  std::string sql{};
  CallSite site{};
};

struct Stall {
  enum class Kind { hang, second_connection, idle_with_locks };

  Kind kind = Kind::hang;
  std::string id{};
  /// For a hang: the statement that took the lock, and the one that waits. For a second
  /// connection: the transaction's statement before, and the one on that connection. For an idle
  /// transaction: the one that took the lock, and those before and after the gap.
  std::vector<SitedSql> statements{};
  std::vector<LockUse> locks{};     ///< that an idle transaction holds
  std::vector<SitedSql> waiters{};  ///< one for each kind of transaction that wants them
  std::chrono::microseconds longest{};
  std::size_t times = 1;
  bool is_accepted = false;
  bool fails_run = false;
};

/// A row, or the rows of a table, or a lock of another kind, that many transactions need.
struct Contention {
  LockTarget target{};  ///< a row with no key stands for any in its table
  LockMode mode{};
  std::size_t transactions = 0;
  /// On average, from the statement that takes it to the end of its transaction.
  std::chrono::microseconds held{};
  double round_trips = 0;
  SitedSql taker{};  ///< that held it longest
};

}  // namespace unknot::tool
