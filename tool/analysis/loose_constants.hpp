// The parse tree cannot tie a function's argument to a column. What the statement locked can.
#pragma once

#include <deque>

#include "analysis/profile.hpp"

namespace unknot::tool {

/// Fills in Constant::parts for such constants.
void tie_loose_constants(std::deque<Profile>& profiles);

}  // namespace unknot::tool
