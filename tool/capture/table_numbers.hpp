// The recording's tables, by the numbers that the WAL and pg_locks have for them. It forgets
// nothing, since a table may be gone by the time that its records are read. Safe to share between
// threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "model/catalog.hpp"
#include "recording/recording.hpp"

namespace unknot::tool {

class TableNumbers {
 public:
  /// For what is not the application's table: a system catalog, a sequence, a long value's pieces.
  static constexpr std::uint32_t no_table = ~std::uint32_t{0};

  void learn(std::uint32_t database, const Catalog& catalog,
             const std::set<std::string>& functions);

  /// Indices into all(). An index gives its table.
  [[nodiscard]] std::uint32_t by_oid(std::uint32_t database, std::uint32_t oid) const;
  [[nodiscard]] std::uint32_t by_file_node(std::uint32_t database, std::uint32_t file_node) const;
  [[nodiscard]] std::string name_of(std::uint32_t table) const;
  [[nodiscard]] std::vector<RecordedTable> all() const;

  /// Whether the statement may run code of the user's, or choose partitions by its values.
  [[nodiscard]] bool may_vary(const SqlForm& form) const;
  /// If not, a COMMIT locks no row.
  [[nodiscard]] bool has_deferred_triggers() const { return has_deferred_triggers_; }

 private:
  using Numbers = std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t>;

  mutable std::mutex mutex_;
  std::vector<RecordedTable> tables_{RecordedTable{}};
  std::map<RecordedTable, std::uint32_t> numbers_;
  Numbers by_oid_;
  Numbers by_file_node_;
  std::set<std::string> varying_tables_;
  std::set<std::string> functions_;
  std::atomic<bool> has_deferred_triggers_ = false;
};

}  // namespace unknot::tool
