#pragma once

#include <string_view>
#include <variant>

#include "order/modes.hpp"

namespace unknot::tool {

/// The one way in which a unique key is held.
struct KeyInsert {
  auto operator<=>(const KeyInsert&) const = default;
};

/// Empty if unknown. Within one kind, a greater mode is a stronger one.
using LockMode = std::variant<std::monostate, RowLock, TableLock, AdvisoryLock, KeyInsert>;

/// As SQL spells it: "FOR KEY SHARE" for rows, "ROW EXCLUSIVE" for tables, "SHARED" or "EXCLUSIVE"
/// for advisory locks, and "INSERT" for unique keys.
inline std::string_view name_of(const LockMode& mode) {
  if (const auto* row = std::get_if<RowLock>(&mode)) {
    return detail::mode_name(*row);
  }
  if (const auto* table = std::get_if<TableLock>(&mode)) {
    return detail::mode_name(*table);
  }
  if (const auto* advisory = std::get_if<AdvisoryLock>(&mode)) {
    return detail::mode_name(*advisory);
  }
  return std::holds_alternative<KeyInsert>(mode) ? "INSERT" : "";
}

/// For telling which conflict. A key, or a lock of unknown mode, excludes every other.
inline detail::Modes modes_of(const LockMode& mode) {
  if (const auto* row = std::get_if<RowLock>(&mode)) {
    return detail::modes_of(*row);
  }
  if (const auto* table = std::get_if<TableLock>(&mode)) {
    return detail::modes_of(*table);
  }
  const auto* advisory = std::get_if<AdvisoryLock>(&mode);
  return detail::modes_of(advisory != nullptr ? *advisory : AdvisoryLock::exclusive);
}

/// The weakest mode that conflicts with this one.
LockMode weakest_rival_of(const LockMode& mode);

/// Whether it is a table lock that no plain query or change of rows takes.
inline bool is_strong_table_lock(const LockMode& mode) {
  const auto* table = std::get_if<TableLock>(&mode);
  return table != nullptr && *table > TableLock::row_exclusive;
}

}  // namespace unknot::tool
