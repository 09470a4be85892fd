// Tries out the advice on a deadlock: edits the transactions as it says, and searches them again.
#pragma once

#include <vector>

#include "check/check.hpp"
#include "check/explain.hpp"
#include "model/advice.hpp"

namespace unknot::tool {

/// Advice has edits only if the edited transactions ran, and the search found no deadlock in them.
std::vector<Advice> try_fixes(Workspace& workspace, const CheckInput& input, const Finding& finding,
                              const DeadlockCase& found, const CheckOptions& options);

}  // namespace unknot::tool
