// Heap records by transaction id, until a client's statement claims them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "observe/row_identities.hpp"

namespace unknot::tool {

struct RowEvent {
  std::int64_t position = 0;
  std::uint32_t xid = 0;
  std::uint32_t database = 0;
  std::uint32_t file_node = 0;
  RowIdentity row{};
  RowLock mode = RowLock::update;
  bool mode_is_ceiling = false;
  bool is_insert = false;
};

class RowLog {
 public:
  void add(const HeapChange& change);
  /// Removes and returns the transaction's events from before `end`.
  std::vector<RowEvent> take(std::uint32_t xid, std::int64_t end);
  /// The first event of each transaction that began to write between the two positions.
  [[nodiscard]] std::vector<RowEvent> begun_within(std::int64_t start, std::int64_t end) const;
  [[nodiscard]] bool goes_on_after(std::uint32_t xid, std::int64_t position) const {
    return events_.at(xid).back().position >= position;
  }
  /// Drops the transactions whose first event is before `position`, unless they are still wanted.
  void forget_before(std::int64_t position, const std::function<bool(std::uint32_t)>& is_wanted);

 private:
  RowIdentities identities_;
  std::unordered_map<std::uint32_t, std::vector<RowEvent>> events_;
  std::map<std::int64_t, std::uint32_t> xids_by_first_event_;
};

}  // namespace unknot::tool
