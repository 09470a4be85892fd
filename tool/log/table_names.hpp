// Names for the OIDs in a log, from the server that wrote it.
#pragma once

#include <cstdint>
#include <string>

#include "log/waiter.hpp"

namespace unknot::tool::logs {

/// "OID 16384".
std::string unnamed_table(std::uint32_t database, std::uint32_t table);

/// Connects at once. A table that cannot be found, in whichever database, stays unnamed.
TableNamer table_namer(const std::string& conninfo);

}  // namespace unknot::tool::logs
