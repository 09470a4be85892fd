// Turns a run that deadlocked into who holds what, since when, and why.
#pragma once

#include "check/run.hpp"
#include "check/workspace.hpp"
#include "model/deadlock.hpp"

namespace unknot::tool {

struct Finding {
  Cast cast;
  Run run;
};

DeadlockCase explain(Workspace& workspace, const Finding& finding);

}  // namespace unknot::tool
