// The server settings that hide deadlocks, prolong waits or lose commits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "doctor/checkup.hpp"

namespace unknot::tool {

/// As in pg_settings, where times are in milliseconds.
using ServerSettings = std::map<std::string, std::string>;

/// `role` is what follows ALTER ROLE.
std::vector<Checkup> examine_settings(const ServerSettings& settings, const std::string& role);

}  // namespace unknot::tool
