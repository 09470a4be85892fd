// A process that waits for a lock, as messages describe one.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "log/entry.hpp"
#include "model/deadlock.hpp"

namespace unknot::tool::logs {

/// From the OIDs of a database and a table.
using TableNamer = std::function<std::string(std::uint32_t database, std::uint32_t table)>;

struct Waiter {
  std::uint32_t pid = 0;
  std::vector<std::uint32_t> blockers{};
  /// The mode and the lock in the server's words, which tell one request from another.
  std::string request{};
  LockUse lock{};
  std::string sql{};
  Milliseconds waited{};
  bool waits_for_transaction = false;
};

/// From an entry of severity LOG.
Waiter waiter_in(const Entry& entry, const TableNamer& namer);
/// From a deadlock's error, the victim first. There are fewer if the DETAIL is cut, or is missing.
std::vector<Waiter> cycle_in(const Entry& entry, const TableNamer& namer);

bool is_closed(const std::vector<Waiter>& cycle);

}  // namespace unknot::tool::logs
