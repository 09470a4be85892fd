// What a trial that deadlocked leaves for the report. The stage must be as the trial found it.
#pragma once

#include "confirm/trial.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

/// With what made each statement take its locks, which the catalog tells.
DeadlockCase explain_verdict(Stage& stage, const Candidate& candidate, const Verdict& verdict,
                             const Workload& workload);

/// These throw if the database is too large to go into a spec, or cannot be dumped.
std::vector<SqlBlock> database_as_sql(const std::string& conninfo);
Spec reproduction_of(Stage& stage, const Candidate& candidate, const Verdict& verdict);

}  // namespace unknot::tool
