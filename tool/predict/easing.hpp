// A transaction rewritten for another's rows may lack rows of its own there, or overdraw an
// account. Neither says anything about its locks, so a copy of the database is changed to let it
// run.
#pragma once

#include <string>

#include "predict/cycles.hpp"

namespace unknot::tool {

/// Adds the guests' rows in the tables where the host locks none or has its own, and drops the
/// CHECK constraints of the tables that they write.
std::string easing_sql(const Cycle& cycle, std::size_t host, Connection& connection,
                       const Relations& relations);

}  // namespace unknot::tool
