// Users' SQL files, made fit to run in a scratch database. These throw UsageError.
#pragma once

#include <string>
#include <vector>

#include "sql/spec.hpp"

namespace unknot::tool {

/// Leaves out what a dump says about roles and about the database that it came from.
std::vector<SqlBlock> load_schema(const std::string& path);
std::vector<SqlBlock> schema_in(const std::string& text, const std::string& name);

/// A session named after the file, with one unnamed step for each statement. BEGIN is its setup.
SpecSession load_transaction(const std::string& path);

}  // namespace unknot::tool
