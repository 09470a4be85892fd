// Everything that a transaction needs, taken in the declared order in one round trip.
#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/advisory_locks.hpp>
#include <unknot/row_locks.hpp>
#include <unknot/table_locks.hpp>

namespace unknot {

namespace detail {

struct WantedLocks {
  struct Rows {
    std::string table;
    std::vector<std::string> key_columns;
    std::vector<Key> keys;
    RowLock strength;
  };
  struct Table {
    std::string name;
    TableLock mode;
  };
  struct Advisory {
    AdvisoryKey key;
    AdvisoryLock mode = AdvisoryLock::exclusive;
  };
  std::vector<Rows> rows{};
  std::vector<Table> tables{};
  std::vector<Advisory> advisory{};
};

}  // namespace detail

/// Add locks in any order. What is asked for twice is taken once, in a mode that covers both, and
/// all the rows of one table get the strongest strength asked for any of them.
class LockSet {
 public:
  LockSet& rows(std::string_view table, Names key_columns, Keys keys,
                RowLock strength = RowLock::no_key_update);
  LockSet& table(std::string_view name, TableLock mode);
  LockSet& advisory(AdvisoryKey key, AdvisoryLock mode = AdvisoryLock::exclusive);

 private:
  friend struct detail::Access;
  detail::WantedLocks wanted_;
};

struct LockedSet {
  /// One for each call of LockSet::rows(), in the order of those calls.
  std::vector<LockedRows> rows{};

  [[nodiscard]] bool all_locked() const noexcept;
};

/// `wait` covers the whole set. Wait::skip_locked() skips rows, and acts as nowait() for the rest.
/// Above READ COMMITTED, make it the first call: it then locks its tables before the snapshot.
LockedSet lock_all(Transaction& tx, const LockSet& locks, Wait wait = Wait::forever(),
                   std::source_location where = std::source_location::current());

}  // namespace unknot
