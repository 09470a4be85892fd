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

/// All or nothing, and safe to run again or from several machines at once. Throws SchemaMismatch
/// if the schema is newer than this release.
Migration migrate(Pool& pool, std::source_location where = std::source_location::current());

}  // namespace unknot
