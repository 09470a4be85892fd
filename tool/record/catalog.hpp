// Names for the numbers in the WAL and in pg_locks. It forgets nothing, since a table may be gone
// by the time that its records are read. Safe to share between threads.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include <unknot/connection.hpp>

namespace unknot::tool {

struct KnownTable {
  std::string name;  ///< empty for what is not the application's table: a catalog, a sequence
  bool is_unlogged = false;
  bool is_new = false;  ///< made during the recording
};

class Catalog {
 public:
  /// Takes no lock that an application could be holding.
  void learn(Connection& connection, std::uint32_t database);
  void add(std::uint32_t database, std::uint32_t oid, std::uint32_t file_node,
           const KnownTable& table);

  /// Null if unknown. An index gives its table.
  const KnownTable* by_oid(std::uint32_t database, std::uint32_t oid) const;
  const KnownTable* by_file_node(std::uint32_t database, std::uint32_t file_node) const;

 private:
  using Key = std::pair<std::uint32_t, std::uint32_t>;

  mutable std::mutex mutex_;
  std::map<Key, const KnownTable*> by_oid_;
  std::map<Key, const KnownTable*> by_file_node_;
  std::map<std::tuple<std::string, bool, bool>, KnownTable> tables_;
};

}  // namespace unknot::tool
