// The databases that the application uses: their tables, and a copy of how each began. It stays
// connected to none of them, so the application can drop them. Safe to share between threads.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include <unknot/connection.hpp>

#include "capture/table_numbers.hpp"
#include "server/scratch_database.hpp"

namespace unknot::tool {

class Databases {
 public:
  struct Opened {
    std::uint32_t oid;
    std::size_t number;
  };

  /// Notes which databases are there already.
  explicit Databases(std::string server);

  /// Empty if there is no such database. Call it before the client connects.
  std::optional<Opened> open(Connection& side, const std::string& name);
  /// Reads its tables again.
  void refresh(std::uint32_t database);
  /// Puts that off until refresh_if_stale(), so that a run of DDL costs one reading.
  void note_schema_change(std::uint32_t database);
  void refresh_if_stale(std::uint32_t database);
  /// Grows with each change of schema.
  [[nodiscard]] std::size_t schema_changes() const { return schema_changes_; }

  [[nodiscard]] const TableNumbers& tables() const { return tables_; }
  [[nodiscard]] bool is_recorded(std::uint32_t database);

  /// Fills in the databases, without the dumps of those that have a copy, and the roles.
  void describe(Recording& recording);
  /// The names of the copies, by the databases' numbers. They last as long as this object.
  [[nodiscard]] std::map<std::size_t, std::string> copies();
  void add_dumps(Recording& recording);

 private:
  struct Entry {
    std::uint32_t oid = 0;
    RecordedDatabase facts{};
    std::optional<ScratchDatabase> copy{};
    bool is_stale = false;
  };

  void take_start(Connection& side, Entry& entry);
  Catalog learn(Connection& connection, std::uint32_t database);
  void note_roles(Connection& side);
  Entry* find(std::uint32_t database);

  std::string server_;
  std::set<std::uint32_t> old_databases_;
  TableNumbers tables_;
  std::atomic<std::size_t> schema_changes_ = 0;
  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::set<std::string> roles_;
};

}  // namespace unknot::tool
