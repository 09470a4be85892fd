// A row of pg_locks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <unknot/result.hpp>
#include <unknot/table_locks.hpp>

namespace unknot::monitor {

struct ServerLock {
  /// The leader's, for a parallel worker. 0 for a prepared transaction.
  int pid = 0;
  std::string prepared_id{};
  std::string type{};
  /// The same for all requests for one thing.
  std::string tag{};
  /// What it is on, where that is no table: "42", "transaction 731".
  std::string subject{};
  TableLock mode = TableLock::access_share;
  bool is_granted = false;
  std::uint32_t database = 0;
  std::uint32_t relation = 0;
  bool is_in_this_database = false;
  std::optional<Timestamp> waiting_since{};
  std::vector<int> blockers{};
};

/// Without `all`, only those that are awaited, and those that help to explain a wait.
detail::Statement locks_query(bool all, std::source_location where);
std::vector<ServerLock> locks_in(const Result& result);

}  // namespace unknot::monitor
