#pragma once

#include <vector>

#include <unknot/lock_monitor.hpp>

namespace unknot::monitor {

/// Cycles that share no session. Every other cycle shares one with them.
std::vector<std::vector<int>> wait_cycles(const LockSnapshot& snapshot);

}  // namespace unknot::monitor
