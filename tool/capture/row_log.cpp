#include "capture/row_log.hpp"

#include <algorithm>

namespace unknot::tool {

void RowLog::add(const HeapChange& change) {
  using Kind = HeapChange::Kind;
  const std::uint64_t file = (std::uint64_t{change.database} << 32U) | change.file_node;
  const RowIdentity row = identities_.follow(file, change);
  const bool is_insert = change.kind == Kind::insert || change.kind == Kind::bulk_insert;
  std::vector<RowEvent>& events = events_[change.xid];
  if (events.empty()) {
    xids_by_first_event_[change.position] = change.xid;
  }
  events.push_back({change.position, change.xid, change.database, change.file_node, row,
                    change.mode, change.mode_is_ceiling, is_insert});
}

std::vector<RowEvent> RowLog::take(std::uint32_t xid, std::int64_t end) {
  const auto found = events_.find(xid);
  if (found == events_.end()) {
    return {};
  }
  std::vector<RowEvent>& events = found->second;
  xids_by_first_event_.erase(events.front().position);
  const auto later = std::ranges::lower_bound(events, end, {}, &RowEvent::position);
  std::vector<RowEvent> taken{events.begin(), later};
  events.erase(events.begin(), later);
  if (events.empty()) {
    events_.erase(found);
  } else {
    xids_by_first_event_[events.front().position] = xid;
  }
  return taken;
}

std::vector<RowEvent> RowLog::begun_within(std::int64_t start, std::int64_t end) const {
  std::vector<RowEvent> firsts;
  for (auto entry = xids_by_first_event_.lower_bound(start);
       entry != xids_by_first_event_.end() && entry->first < end; ++entry) {
    firsts.push_back(events_.at(entry->second).front());
  }
  return firsts;
}

void RowLog::forget_before(std::int64_t position,
                           const std::function<bool(std::uint32_t)>& is_wanted) {
  std::erase_if(xids_by_first_event_, [&](const auto& entry) {
    return entry.first < position && !is_wanted(entry.second) && events_.erase(entry.second) > 0;
  });
}

}  // namespace unknot::tool
