// Heap records by transaction id, until a client's statement claims them. A row keeps one number
// through its updates. Numbers follow the order in which rows were made.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "footprint/wal.hpp"

namespace unknot::tool {

struct RowEvent {
  std::int64_t position = 0;
  std::uint32_t xid = 0;
  std::uint32_t database = 0;
  std::uint32_t file_node = 0;
  std::uint32_t maker = 0;  ///< the transaction that inserted the row, if that was seen
  std::uint64_t row = 0;
  RowLock mode = RowLock::update;
  bool mode_is_ceiling = false;
  bool is_insert = false;
};

class RowLog {
 public:
  void add(const HeapChange& change);
  /// Removes and returns the transaction's events from before `end`.
  std::vector<RowEvent> take(std::uint32_t xid, std::int64_t end);
  /// The first event of each transaction whose events all lie between the two positions.
  [[nodiscard]] std::vector<RowEvent> within(std::int64_t start, std::int64_t end) const;
  /// Drops the transactions whose first event is before `position`, unless they are still wanted.
  void forget_before(std::int64_t position, const std::function<bool(std::uint32_t)>& is_wanted);

 private:
  struct Identity {
    std::uint64_t row;
    std::uint32_t maker;
  };

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::unordered_map<std::uint64_t, Identity>>
      rows_;
  std::unordered_map<std::uint32_t, std::vector<RowEvent>> events_;
  std::map<std::int64_t, std::uint32_t> xids_by_first_event_;
  std::uint64_t next_row_ = std::uint64_t{1} << 62U;  // after all that were there at the start
};

}  // namespace unknot::tool
