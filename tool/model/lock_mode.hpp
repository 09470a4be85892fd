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

}  // namespace unknot::tool
