// The public calls that lock until the end of the transaction.
#include <algorithm>

#include <unknot/lock_set.hpp>

#include "access.hpp"
#include "locks/advisory_request.hpp"
#include "locks/plan.hpp"
#include "locks/waiting.hpp"

namespace unknot {

using detail::Access;

LockSet& LockSet::rows(std::string_view table, Names key_columns, Keys keys, RowLock strength) {
  wanted_.rows.push_back(
      {std::string{table}, std::move(key_columns.items), std::move(keys.items), strength});
  return *this;
}

LockSet& LockSet::table(std::string_view name, TableLock mode) {
  wanted_.tables.push_back({std::string{name}, mode});
  return *this;
}

LockSet& LockSet::advisory(AdvisoryKey key, AdvisoryLock mode) {
  wanted_.advisory.push_back({std::move(key), mode});
  return *this;
}

bool LockedSet::all_locked() const noexcept {
  return std::ranges::all_of(rows, &LockedRows::all_locked);
}

LockedSet lock_all(Transaction& tx, const LockSet& locks, Wait wait, std::source_location where) {
  return detail::take_in_order(Access::state(tx), Access::wanted(locks), wait, where);
}

LockedRows lock_rows(Transaction& tx, std::string_view table, const Names& key_columns,
                     const Keys& keys, const RowLockOptions& options, std::source_location where) {
  LockSet locks;
  locks.rows(table, key_columns, keys, options.strength);
  return std::move(lock_all(tx, locks, options.wait, where).rows.front());
}

void lock_tables(Transaction& tx, const Names& tables, TableLock mode, Wait wait,
                 std::source_location where) {
  detail::require_not_skipping(wait, where);
  LockSet locks;
  for (const std::string& table : tables.items) {
    locks.table(table, mode);
  }
  lock_all(tx, locks, wait, where);
}

void lock_advisory(Transaction& tx, const AdvisoryKeys& keys, const AdvisoryLockOptions& options,
                   std::source_location where) {
  detail::require_not_skipping(options.wait, where);
  detail::take_in_order(Access::state(tx), {.advisory = detail::all_in_mode(keys, options.mode)},
                        options.wait, where);
}

bool try_lock_advisory(Transaction& tx, const AdvisoryKeys& keys, AdvisoryLock mode,
                       std::source_location where) {
  detail::TransactionState& state = Access::state(tx);
  auto locks =
      detail::place_advisory(detail::all_in_mode(keys, mode), state.declared_order(), where);
  const std::size_t count = locks.size();
  if (count == 0) {
    return true;
  }
  detail::AdvisoryRequest request{state, std::move(locks), std::nullopt, where};
  const auto attempt = [&] {
    std::vector<detail::Statement> trip;
    request.add_to(trip);
    request.read(state.run(std::move(trip)));
    return request.granted();
  };
  if (count == 1) {
    return attempt();
  }

  // Only rolling back to a savepoint frees the ones that were granted.
  struct Refused {};
  try {
    state.nest([&] { attempt() ? void() : throw Refused{}; }, where);
    return true;
  } catch (const Refused&) {
    return false;
  }
}

}  // namespace unknot
