// Proposes changes to the requests, smallest first, and races them again with each.
#pragma once

#include "race/contest.hpp"

namespace unknot::tool {

/// For one of the signs of the contest's upset. It ends with the first fix that brings no deadlock.
std::vector<RaceFix> fixes_for(Track& track, const Contest& contest, std::size_t lane,
                               const Sign& sign);

}  // namespace unknot::tool
