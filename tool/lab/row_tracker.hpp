// Gives each row lock in the WAL to the step that took it, and follows rows through their updates.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lab/footprint.hpp"
#include "observe/read_catalog.hpp"
#include "observe/row_identities.hpp"
#include "observe/wal.hpp"

namespace unknot::tool {

class RowTracker {
 public:
  /// A stretch of WAL, and the step that each session had under way during it, or null.
  struct Window {
    std::int64_t end;
    std::vector<Footprint*> steps;
    /// The session to credit with a transaction id that pg_locks never showed.
    std::size_t likeliest;
  };

  RowTracker(const Catalog& catalog, std::int64_t position)
      : catalog_(catalog), position_(position) {}

  void add_window(Window window) { windows_.push_back(std::move(window)); }
  void add_xid(std::uint32_t xid, std::size_t session) { sessions_by_xid_[xid] = session; }
  /// Reads the WAL up to now, into the windows' footprints.
  void catch_up(Connection& connection);

  /// The address that the row now at `address` had in the starting state, or "new SESSION NUMBER".
  [[nodiscard]] std::string origin(const std::string& table, const std::string& address) const;
  /// Where the row that was at `address` is now.
  [[nodiscard]] std::string latest(const std::string& table, const std::string& address) const;
  [[nodiscard]] bool saw_catalog_change() const { return saw_catalog_change_; }

 private:
  void apply(const HeapChange& change, const Relation& table, std::size_t session, Footprint& step);

  const Catalog& catalog_;
  std::int64_t position_;
  std::vector<Window> windows_;
  std::map<std::uint32_t, std::size_t> sessions_by_xid_;
  RowIdentities identities_;
  std::map<std::uint64_t, std::string> names_of_new_rows_;
  std::map<std::size_t, std::size_t> rows_made_;
  std::map<std::pair<std::uint32_t, LockIdentity>, detail::Modes> held_by_xid_;
  std::map<const Footprint*, std::size_t> rows_inserted_;
  bool saw_catalog_change_ = false;
};

}  // namespace unknot::tool
