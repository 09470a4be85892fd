// A lock on an order guards its lines, which no other order has, but not the products in them.
#pragma once

#include "predict/keyed_locks.hpp"

namespace unknot::tool {

/// The guard's table, and those whose rows in `runs` may belong to the guard's row alone.
Tables tables_owned_by(const KeyedLock& guard, const Runs& runs, const SchemaKeys& schema);

}  // namespace unknot::tool
