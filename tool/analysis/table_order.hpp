// The recording against the library's declared order.
#pragma once

#include <unknot/lock_order.hpp>

#include "analysis/profile.hpp"
#include "model/record_result.hpp"

namespace unknot::tool {

std::vector<OrderBreach> find_breaches(const Profiles& profiles, const LockOrder& order,
                                       const Workload& workload);

/// Of the entries that can be checked, which prefixes and counters cannot.
std::vector<std::string> unseen_entries(const Profiles& profiles,
                                        const std::set<NamedTable>& tables, const LockOrder& order);

struct FittedOrder {
  std::string file{};
  /// If no order fits: the tables that are locked both before and after each other.
  std::vector<std::string> tangled{};
};
FittedOrder fit_order(const Profiles& profiles);

}  // namespace unknot::tool
