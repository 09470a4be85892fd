#include "record/row_log.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

// Beyond these, a row loses its identity and a statement's locks are cut short.
constexpr std::size_t max_addresses_per_table = 2'000'000;
constexpr std::size_t max_events_per_xid = 100'000;

}  // namespace

void RowLog::add(const HeapChange& change) {
  using Kind = HeapChange::Kind;
  auto& addresses = rows_[{change.database, change.file_node}];
  if (addresses.size() >= max_addresses_per_table) {
    addresses.clear();
  }
  const bool is_insert = change.kind == Kind::insert || change.kind == Kind::bulk_insert;
  Identity identity{change.address.number(), 0};
  if (is_insert) {
    identity = {next_row_++, change.xid};
  } else if (const auto known = addresses.find(identity.row); known != addresses.end()) {
    identity = known->second;
  }
  // The old address stays, since the update may be rolled back.
  if (change.kind == Kind::insert || change.kind == Kind::update) {
    addresses[change.new_address.number()] = identity;
  }

  std::vector<RowEvent>& events = events_[change.xid];
  if (events.empty()) {
    xids_by_first_event_[change.position] = change.xid;
  }
  const bool repeats_insert = is_insert && events.size() > 1000 && events.back().is_insert &&
                              events.back().file_node == change.file_node;
  if (events.size() < max_events_per_xid && !repeats_insert) {
    events.push_back({change.position, change.xid, change.database, change.file_node,
                      identity.maker, identity.row, change.mode, change.mode_is_ceiling,
                      is_insert});
  }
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

std::vector<RowEvent> RowLog::within(std::int64_t start, std::int64_t end) const {
  std::vector<RowEvent> firsts;
  for (auto entry = xids_by_first_event_.lower_bound(start);
       entry != xids_by_first_event_.end() && entry->first < end; ++entry) {
    if (const auto& events = events_.at(entry->second); events.back().position < end) {
      firsts.push_back(events.front());
    }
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
