// Reads a file as psql would, into statements that need no psql.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/spec.hpp"

namespace unknot::tool {

/// COPY FROM stdin and its rows become an INSERT. psql's commands are dropped if they make no
/// difference, and refused otherwise. Throws UsageError.
std::vector<SqlBlock> split_script(std::string_view text, const std::string& file);

}  // namespace unknot::tool
