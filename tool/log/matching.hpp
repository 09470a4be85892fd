#pragma once

#include <vector>

#include "model/log_summary.hpp"

namespace unknot::tool::logs {

/// Gives each group the finding that waits at the same statements, or at the same lines.
void match_findings(LogSummary& summary, const std::vector<RecordFinding>& findings);

}  // namespace unknot::tool::logs
