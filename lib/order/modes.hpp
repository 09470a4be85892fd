// PostgreSQL's lock modes: their names, and which of them conflict.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <unknot/advisory_locks.hpp>
#include <unknot/row_locks.hpp>
#include <unknot/table_locks.hpp>

namespace unknot::detail {

/// One or more modes on the same thing, as bits of one of the three enumerations.
struct Modes {
  std::uint8_t members = 0;
  std::uint8_t blocked = 0;  ///< what others cannot take meanwhile

  [[nodiscard]] bool conflicts_with(Modes other) const { return (blocked & other.members) != 0; }
  /// Whether a holder of these gets `other` with no wait.
  [[nodiscard]] bool covers(Modes other) const {
    return (blocked & other.blocked) == other.blocked;
  }
  /// Whether two transactions that both hold these, and then both ask for `other`, deadlock.
  [[nodiscard]] bool deadlocks_on_upgrade_to(Modes other) const {
    return !conflicts_with(*this) && conflicts_with(other);
  }
  Modes operator|(Modes other) const {
    return {static_cast<std::uint8_t>(members | other.members),
            static_cast<std::uint8_t>(blocked | other.blocked)};
  }
};

Modes modes_of(RowLock mode);
Modes modes_of(TableLock mode);
Modes modes_of(AdvisoryLock mode);

/// As in SQL: "FOR SHARE", "ROW EXCLUSIVE", "SHARED".
std::string_view mode_name(RowLock mode);
std::string_view mode_name(TableLock mode);
std::string_view mode_name(AdvisoryLock mode);

/// From the name in pg_locks and the log, such as "RowExclusiveLock". Every lock that the server
/// lists there has one of the tables' modes.
std::optional<TableLock> server_mode(std::string_view name);
/// What such a mode means on a tuple lock, and on an advisory lock.
RowLock as_row_lock(TableLock mode);
AdvisoryLock as_advisory_lock(TableLock mode);

/// The weakest single mode that blocks all that either does.
TableLock covering(TableLock first, TableLock second);

}  // namespace unknot::detail
