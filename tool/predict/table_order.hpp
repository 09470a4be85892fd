// The recording against the library's declared order.
#pragma once

#include <unknot/lock_order.hpp>

#include "model/record_result.hpp"
#include "predict/inliner.hpp"
#include "predict/specimen.hpp"

namespace unknot::tool {

std::vector<OrderBreach> find_breaches(const std::vector<const Specimen*>& specimens,
                                       const LockOrder& order, const Recording& recording,
                                       Inliner& inliner);

struct FittedOrder {
  std::string file{};
  /// If no order fits: the tables that are locked both before and after each other.
  std::vector<std::string> tangled{};
};
FittedOrder fit_order(const std::vector<const Specimen*>& specimens);

}  // namespace unknot::tool
