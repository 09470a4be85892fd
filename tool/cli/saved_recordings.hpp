// What the commands that take saved recordings share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "confirm/analyse.hpp"

namespace unknot::tool {

/// As one.
Recording load_recordings(const std::vector<std::string>& files);
/// The recorded statements, and the dumps, may name them.
void create_roles(const std::string& server, const std::set<std::string>& roles);
/// Returns the path, or nothing if the finding has no reproduction.
std::string save_reproduction(const Analysis& analysis, const std::string& id,
                              const std::string& folder);

}  // namespace unknot::tool
