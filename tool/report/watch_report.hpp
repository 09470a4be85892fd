#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include <unknot/lock_monitor.hpp>

namespace unknot::tool {

std::string snapshot_as_text(const LockSnapshot& snapshot, bool fold, bool colour);
nlohmann::ordered_json snapshot_as_json(const LockSnapshot& snapshot);
nlohmann::ordered_json session_as_json(const LockSnapshot& snapshot, const SeenSession& session);
std::string snapshot_as_dot(const LockSnapshot& snapshot);
std::string snapshot_as_html(const LockSnapshot& snapshot, bool fold);

}  // namespace unknot::tool
