// What only a session itself can see of its open transaction.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lab/footprint.hpp"
#include "lab/stepper.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

/// For each of `tables`, a number that grows whenever the session scans it or inserts into it.
std::map<std::string, std::int64_t> read_table_activity(SteppedSession& session,
                                                        const Catalog& catalog,
                                                        const Tables& tables);

/// Where each of these sequences stands. One that the session may not read is left out.
std::map<std::string, std::int64_t> read_last_values(SteppedSession& session,
                                                     const Catalog& catalog,
                                                     const Tables& sequences);

/// Fills in the values of the step's unique keys, one lock for each index. Keys drawn from one of
/// `used` sequences are left out, since no two transactions ever draw the same. A key that cannot
/// be read or compared keeps an empty id.
void read_inserted_keys(SteppedSession& session, const Catalog& catalog, const Tables& used,
                        Footprint& step);

}  // namespace unknot::tool
