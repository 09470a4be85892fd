// A gate is a further transaction that holds one contested lock, so that two statements stall
// halfway and overlap. See overlap.hpp.
#pragma once

#include <vector>

#include "check/run.hpp"
#include "check/workspace.hpp"

namespace unknot::tool {

/// Sessions that each take a weak lock which stops `lock`, and then roll back. The plainest comes
/// first, and the others are for when it fails.
std::vector<SpecSession> gates_before(Workspace& workspace, const Lock& lock);

/// Whether the gate, which is the last session, did no more to this run than a slow moment could.
/// Otherwise the run's deadlock is the gate's doing, and no finding.
bool gate_only_delayed(Workspace& workspace, const Sessions& sessions,
                       const std::vector<std::vector<Footprint>>& alone, const Run& run);

}  // namespace unknot::tool
