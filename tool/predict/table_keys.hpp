// What the schema says about how rows are named, and which rows belong to which.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "footprint/footprint.hpp"
#include "footprint/relations.hpp"

namespace unknot::tool {

using Columns = std::vector<std::string>;

struct TableKeys {
  /// The partitioned table that it is part of, or else itself.
  std::string root{};
  std::vector<Columns> unique{};  ///< the primary key first
  /// The columns of its foreign keys, by the table that they refer to.
  std::multimap<std::string, std::string> references{};
};

/// By table.
using SchemaKeys = std::map<std::string, TableKeys>;

SchemaKeys read_schema_keys(Connection& connection, const Relations& relations);

/// The tables that its foreign keys lead to, in any number of steps.
Tables ancestors_of(const std::string& table, const SchemaKeys& schema);

}  // namespace unknot::tool
