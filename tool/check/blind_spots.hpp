// What a search of these transactions cannot see. Any of it makes the verdict `incomplete`.
#pragma once

#include <string>
#include <vector>

#include "check/run.hpp"
#include "check/workspace.hpp"

namespace unknot::tool {

/// A sentence on each. `alone` has each session's footprints from running by itself.
std::vector<std::string> blind_spots(Workspace& workspace, const Sessions& sessions,
                                     const std::vector<std::vector<Footprint>>& alone);

}  // namespace unknot::tool
