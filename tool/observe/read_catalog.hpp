// Asks the server about its tables.
#pragma once

#include <string>

#include <unknot/connection.hpp>

#include "model/catalog.hpp"

namespace unknot::tool {

/// Each has what those before it have. Names are read without waiting for anyone's table lock.
enum class CatalogDepth { names, keys, columns };

Catalog read_catalog(Connection& connection, CatalogDepth depth = CatalogDepth::keys);

/// It changes when a table is made, dropped, emptied or given a column.
std::string catalog_print(Connection& connection);

/// Cheaper than reading anew, inside a transaction that has run TRUNCATE.
void refresh_file_nodes(Connection& connection, Catalog& catalog);

/// The columns that INSERT can set, quoted and separated by commas.
std::string insertable_columns(Connection& connection, const Relation& table);

/// An INSERT of one row, given as the text of the table's row type.
std::string insert_row_sql(Connection& connection, const Relation& table, const std::string& row);

/// A condition that picks the row at this address, by its key where it has one.
std::string describe_row(Connection& connection, const Relation& table, const std::string& address);

}  // namespace unknot::tool
