#pragma once

#include "lab/footprint.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

/// Why `sql`, which is the step numbered `action` of `steps`, came to take a lock.
LockCause find_cause(Connection& control, const Catalog& catalog, std::string_view sql,
                     const std::vector<Footprint>& steps, std::size_t action, const Lock& lock);

}  // namespace unknot::tool
