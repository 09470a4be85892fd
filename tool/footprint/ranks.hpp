// Where each row stands among those that one transaction locked in the same table, and each
// advisory key among its keys. Two transactions on different rows can be compared by these.
#pragma once

#include <map>
#include <vector>

#include "footprint/footprint.hpp"

namespace unknot::tool {

class RowRanks {
 public:
  /// Rows go by their `ordinal`.
  explicit RowRanks(const std::vector<Footprint>& steps);

  /// From 0, which is also the answer for other kinds of lock.
  [[nodiscard]] std::size_t from_lowest(const Lock& lock) const;
  /// Whether some table has several.
  [[nodiscard]] bool has_choice() const;

 private:
  using Place = std::pair<std::int64_t, std::int64_t>;
  static Place place_of(const Lock& lock);

  std::map<std::string, std::vector<Place>> sorted_;
};

}  // namespace unknot::tool
