#pragma once

#include <string>
#include <vector>

#include "spec/spec.hpp"

namespace unknot::tool {

/// Statements that make a copy of the database, by way of pg_dump. Throws Error.
std::vector<SqlBlock> dump_database(const std::string& conninfo);

}  // namespace unknot::tool
