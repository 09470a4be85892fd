// Rules out, in linear time, the waits that lead to no cycle or that none leads to. Where locks are
// taken in a consistent order that is all of them, and the search for cycles has nothing to do.
#pragma once

#include <unordered_set>
#include <vector>

#include "predict/trace.hpp"

namespace unknot::tool {

std::unordered_set<const Acquisition*> find_suspects(const std::vector<LockTrace>& traces,
                                                     std::size_t resources);

}  // namespace unknot::tool
