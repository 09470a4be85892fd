// What pg_locks shows for some server processes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "footprint/footprint.hpp"
#include "footprint/relations.hpp"
#include "stepping/stepper.hpp"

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

/// These read the columns of pg_locks.
TableLock table_mode_named(std::string_view name);
Lock advisory_lock_in(const Row& row, TableLock mode);

ServerLocks read_server_locks(Stepper& stepper, const Relations& relations,
                              const std::vector<int>& pids);

}  // namespace unknot::tool
