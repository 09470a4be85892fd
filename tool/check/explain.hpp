// Turns a run that deadlocked into who holds what, since when, and why.
#pragma once

#include "check/run.hpp"
#include "check/workspace.hpp"
#include "model/deadlock.hpp"

namespace unknot::tool {

struct Finding {
  Sessions sessions;
  bool last_is_gate = false;
  std::vector<std::vector<Footprint>> alone;  ///< each session's footprints by itself
  Run run;
};

DeadlockCase explain(Workspace& workspace, const Finding& finding);

/// Why the action came to take a lock. `steps` are its session's footprints.
LockCause find_cause(Workspace& workspace, const SpecSession& session,
                     const std::vector<Footprint>& steps, std::size_t action, const Lock& lock);

}  // namespace unknot::tool
