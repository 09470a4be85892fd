// Proposes changes to the requests, smallest first, and races them again with each.
#pragma once

#include "race/contest.hpp"

namespace unknot::tool {

/// Whether other code may rely on equal values in these columns of the table.
using IndexVeto = std::function<bool(const std::string&, const std::set<std::string>&)>;

/// For one of the signs of the contest's upset. It ends with the first fix that brings no deadlock.
std::vector<RaceFix> fixes_for(Track& track, const Contest& contest, std::size_t lane,
                               const Sign& sign, const IndexVeto& veto);

}  // namespace unknot::tool
