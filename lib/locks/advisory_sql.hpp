// Advisory keys in lock order, and the statement that takes them.
#pragma once

#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include <unknot/lock_set.hpp>

#include "order/declared_order.hpp"

namespace unknot::detail {

struct PlacedAdvisory {
  Resource resource;
  AdvisoryKey key;
  AdvisoryLock mode = AdvisoryLock::exclusive;
};

/// Sorts the keys and merges repeats. Refuses more than max_advisory_keys.
std::vector<PlacedAdvisory> place_advisory(std::span<const WantedLocks::Advisory> wanted,
                                           const DeclaredOrder& order, std::source_location where);

std::vector<WantedLocks::Advisory> all_in_mode(const AdvisoryKeys& keys, AdvisoryLock mode);

/// Calls `function` (pg_advisory_lock or one of its kin) for each key in turn, all in the first
/// one's mode. Each row has its result and the transaction's isolation level.
Statement advisory_statement(std::string_view function, std::span<const PlacedAdvisory> locks,
                             std::source_location where);

/// For a statement of try-locks.
bool all_granted(const Result& result);

/// Throws UsageError if the statement ran at REPEATABLE READ.
void require_fresh_snapshots(const Result& result, std::source_location where);

/// Binds $1 to the keys' numbers, and $2 to which of them are pairs.
Statement bind_advisory_keys(Sql sql, std::span<const PlacedAdvisory> locks);

}  // namespace unknot::detail
