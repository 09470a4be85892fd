#include "footprint/ranks.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

bool has_rank(const Lock& lock) {
  return lock.kind == Lock::Kind::row || lock.kind == Lock::Kind::advisory;
}

}  // namespace

RowRanks::RowRanks(const std::vector<Footprint>& steps) {
  for (const Footprint& step : steps) {
    for (const Lock& lock : step.locks) {
      if (has_rank(lock)) {
        sorted_[lock.table].push_back(place_of(lock));
      }
    }
  }
  for (auto& [table, places] : sorted_) {
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
  }
}

std::size_t RowRanks::from_lowest(const Lock& lock) const {
  if (!has_rank(lock)) {
    return 0;
  }
  const std::vector<Place>& places = sorted_.at(lock.table);
  return static_cast<std::size_t>(std::ranges::lower_bound(places, place_of(lock)) -
                                  places.begin());
}

bool RowRanks::has_choice() const {
  return std::ranges::any_of(sorted_, [](const auto& table) { return table.second.size() > 1; });
}

RowRanks::Place RowRanks::place_of(const Lock& lock) {
  if (lock.kind == Lock::Kind::row) {
    return {0, static_cast<std::int64_t>(lock.ordinal)};
  }
  if (!lock.id.starts_with('(')) {
    return {0, std::stoll(lock.id)};
  }
  return {std::stoll(lock.id.substr(1)), std::stoll(lock.id.substr(lock.id.find(',') + 1))};
}

}  // namespace unknot::tool
