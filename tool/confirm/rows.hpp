// Reads rows as images, and writes them back.
#pragma once

#include <unknot/connection.hpp>

#include "analysis/profile.hpp"

namespace unknot::tool {

/// By the OID of the table or partition that has it, and its address there.
using RowPlace = std::pair<std::uint32_t, std::uint64_t>;
using FoundRows = std::map<RowPlace, SharedRow>;

std::string rows_query(const Relation& table, const std::string& condition);
std::string at_addresses(const std::vector<std::string>& addresses);
FoundRows rows_in(const Result& result, const Relation& table);
FoundRows rows_at(Connection& connection, const Relation& table,
                  const std::vector<std::string>& addresses);

/// For the rows that any of the selectors, which are all of one table, matches.
std::string matching_any(const std::vector<Selector>& selectors);
/// For one row, by its key.
std::string matching_key(const RowImage& row);

/// Empty if there are none. A row whose key is taken is left out.
std::string insert_rows_sql(const Relation& table, const std::vector<const RowImage*>& rows);

/// Runs the script as one transaction, in which no trigger fires and no foreign key is checked.
void change_quietly(Connection& connection, const std::string& sql);

}  // namespace unknot::tool
