// Turns OIDs and tuple addresses into table names and primary keys, where that needs no wait.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <unknot/lock_monitor.hpp>

#include "monitor/probe.hpp"
#include "monitor/server_lock.hpp"

namespace unknot::monitor {

class LockNamer {
 public:
  /// `locks` must outlive it.
  LockNamer(Probe& probe, const std::vector<ServerLock>& locks, pg::Deadline deadline);

  [[nodiscard]] SeenLock describe(const ServerLock& lock) const;
  /// A wait for a transaction is a wait for a row or a key that it has written.
  [[nodiscard]] SeenLock describe_wait(const ServerLock& lock) const;

 private:
  struct Table {
    std::string name;
    std::string sql_name;
    bool is_index = false;
    std::vector<std::string> key_columns;  ///< quoted where they need it
  };

  void read_tables(Probe& probe, const std::vector<ServerLock>& locks, pg::Deadline deadline);
  void read_keys(Probe& probe, const std::vector<ServerLock>& locks, pg::Deadline deadline);
  [[nodiscard]] const Table* table_of(const ServerLock& lock) const;
  [[nodiscard]] std::string table_written_by_both(int waiter, int blocker) const;

  std::map<std::uint32_t, Table> tables_;
  std::map<std::pair<std::uint32_t, std::string>, std::string> row_keys_;
  std::map<int, const ServerLock*> tuple_locks_;
  std::map<int, std::set<std::string>> written_tables_;
};

}  // namespace unknot::monitor
