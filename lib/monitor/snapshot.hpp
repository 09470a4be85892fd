#pragma once

#include <source_location>

#include <unknot/lock_monitor.hpp>

#include "monitor/probe.hpp"

namespace unknot::monitor {

LockSnapshot take_snapshot(Probe& probe, bool all_locks,
                           std::source_location where = std::source_location::current());

/// Null if it is not there.
const SeenSession* session_with(const LockSnapshot& snapshot, int pid);

}  // namespace unknot::monitor
