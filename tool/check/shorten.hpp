#pragma once

#include "check/execution.hpp"

namespace unknot::tool {

/// Drops sessions and last steps from a run that deadlocked, for as long as it still does. If time
/// runs out it throws OutOfTime, with `run` the best so far.
void shorten(Workspace& workspace, const Sessions& sessions, const ExecutionOptions& options,
             Run& run);

}  // namespace unknot::tool
