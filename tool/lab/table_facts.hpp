// What the catalog and the rows say that advice needs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

RelationKind kind_of(const Relation& relation);

TableFacts read_table_facts(Connection& connection, const Catalog& catalog, const Relation& table);

struct RowKey {
  std::vector<std::string> values;  ///< SQL constants for TableFacts::key
  std::int64_t rank = 0;            ///< in the key's order, among the rows asked for
};

/// By address. Leaves out a row whose key has a NULL, and all rows of a table with no key.
std::map<std::string, RowKey> read_row_keys(Connection& connection, const Relation& table,
                                            const std::vector<std::string>& addresses);

}  // namespace unknot::tool
