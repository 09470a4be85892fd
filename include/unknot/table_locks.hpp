// Locks on whole tables, until the transaction ends.
#pragma once

#include <cstddef>
#include <source_location>

#include <unknot/key.hpp>
#include <unknot/transaction.hpp>
#include <unknot/wait.hpp>

namespace unknot {

/// PostgreSQL's eight modes. Only access_exclusive blocks plain reads.
enum class TableLock {
  access_share,
  row_share,
  row_exclusive,
  share_update_exclusive,
  share,
  share_row_exclusive,
  exclusive,
  access_exclusive,
};

/// Per call, for the same reason as max_advisory_keys.
inline constexpr std::size_t max_locked_tables = 256;

/// Takes the locks in the declared order, and otherwise by name. It takes no snapshot, so at
/// REPEATABLE READ call it first.
void lock_tables(Transaction& tx, const Names& tables, TableLock mode, Wait wait = Wait::forever(),
                 std::source_location where = std::source_location::current());

}  // namespace unknot
