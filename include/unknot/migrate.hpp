// Creates or upgrades unknot's own tables, in the schema "unknot". Transfers, idempotency keys,
// counters and fencing tokens need them; transact() and the locks do not.
#pragma once

#include <source_location>

#include <unknot/pool.hpp>

namespace unknot {

struct Migration {
  int from_version;  ///< 0 if there was no schema
  int to_version;
};

/// Safe to run again, after an interruption, from several machines at once and while the tables are
/// in use. Throws SchemaMismatch if a later release has changed them in a way that this one cannot
/// use.
Migration migrate(Pool& pool, std::source_location where = std::source_location::current());

}  // namespace unknot
