// What pg_locks shows for some server processes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lab/footprint.hpp"
#include "lab/stepper.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

struct ProcessLocks {
  /// Table and advisory locks, held or awaited. One on an index counts as one on its table.
  std::vector<Lock> locks{};
  std::optional<Lock> awaited{};
  /// The row that it is queueing for, by its current address.
  std::optional<Lock> queued_row{};
  bool awaits_transaction = false;
  /// As CREATE INDEX CONCURRENTLY does, for those that have a snapshot or use its table.
  bool awaits_older_transaction = false;
  std::vector<std::uint32_t> xids{};  ///< its own, with those of its open savepoints
};

struct ServerLocks {
  std::vector<ProcessLocks> processes;  ///< in the order of the pids given
  std::int64_t wal_position = 0;
};

ServerLocks read_server_locks(Stepper& stepper, const Catalog& catalog,
                              const std::vector<int>& pids);

}  // namespace unknot::tool
