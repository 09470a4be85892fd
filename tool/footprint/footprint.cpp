#include "footprint/footprint.hpp"

namespace unknot::tool {

detail::Modes Lock::modes() const {
  switch (kind) {
    case Kind::row:
      return detail::modes_of(static_cast<RowLock>(mode));
    case Kind::table:
      return detail::modes_of(static_cast<TableLock>(mode));
    case Kind::advisory:
      return detail::modes_of(static_cast<AdvisoryLock>(mode));
    default:
      return detail::modes_of(AdvisoryLock::exclusive);
  }
}

LockMode Lock::typed_mode() const {
  switch (kind) {
    case Kind::row:
      return static_cast<RowLock>(mode);
    case Kind::table:
      return static_cast<TableLock>(mode);
    case Kind::advisory:
      return static_cast<AdvisoryLock>(mode);
    default:
      return KeyInsert{};
  }
}

std::string_view Lock::mode_name() const {
  return name_of(typed_mode());
}

bool Lock::conflicts_with(const Lock& other) const {
  return kind == other.kind && id == other.id && table == other.table && index == other.index &&
         modes().conflicts_with(other.modes());
}

}  // namespace unknot::tool
