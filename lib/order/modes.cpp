#include "order/modes.hpp"

#include <algorithm>
#include <array>

namespace unknot::detail {
namespace {

struct ModeInfo {
  std::string_view name;
  std::string_view conflicts;  // an X under each mode, in the enumeration's order
};

constexpr std::array<ModeInfo, 4> row_modes{{
    {"FOR KEY SHARE", "...X"},
    {"FOR SHARE", "..XX"},
    {"FOR NO KEY UPDATE", ".XXX"},
    {"FOR UPDATE", "XXXX"},
}};

constexpr std::array<ModeInfo, 8> table_modes{{
    {"ACCESS SHARE", ".......X"},
    {"ROW SHARE", "......XX"},
    {"ROW EXCLUSIVE", "....XXXX"},
    {"SHARE UPDATE EXCLUSIVE", "...XXXXX"},
    {"SHARE", "..XX.XXX"},
    {"SHARE ROW EXCLUSIVE", "..XXXXXX"},
    {"EXCLUSIVE", ".XXXXXXX"},
    {"ACCESS EXCLUSIVE", "XXXXXXXX"},
}};

constexpr std::array<ModeInfo, 2> advisory_modes{{{"SHARED", ".X"}, {"EXCLUSIVE", "XX"}}};

template <class Table, class Mode>
Modes look_up(const Table& table, Mode mode) {
  const auto index = static_cast<std::size_t>(mode);
  unsigned blocked = 0;
  for (std::size_t other = 0; other < table.size(); ++other) {
    blocked |= table.at(index).conflicts[other] == 'X' ? 1U << other : 0U;
  }
  return {static_cast<std::uint8_t>(1U << index), static_cast<std::uint8_t>(blocked)};
}

}  // namespace

Modes modes_of(RowLock mode) {
  return look_up(row_modes, mode);
}

Modes modes_of(TableLock mode) {
  return look_up(table_modes, mode);
}

Modes modes_of(AdvisoryLock mode) {
  return look_up(advisory_modes, mode);
}

std::string_view mode_name(RowLock mode) {
  return row_modes.at(static_cast<std::size_t>(mode)).name;
}

std::string_view mode_name(TableLock mode) {
  return table_modes.at(static_cast<std::size_t>(mode)).name;
}

std::string_view mode_name(AdvisoryLock mode) {
  return advisory_modes.at(static_cast<std::size_t>(mode)).name;
}

std::optional<TableLock> server_mode(std::string_view name) {
  constexpr std::array<std::string_view, 8> names{
      "AccessShareLock", "RowShareLock",          "RowExclusiveLock", "ShareUpdateExclusiveLock",
      "ShareLock",       "ShareRowExclusiveLock", "ExclusiveLock",    "AccessExclusiveLock"};
  const auto index = std::ranges::find(names, name) - names.begin();
  return index < std::ssize(names) ? std::optional{static_cast<TableLock>(index)} : std::nullopt;
}

RowLock as_row_lock(TableLock mode) {
  switch (mode) {
    case TableLock::access_share:
      return RowLock::key_share;
    case TableLock::row_share:
      return RowLock::share;
    case TableLock::exclusive:
      return RowLock::no_key_update;
    default:
      return RowLock::update;
  }
}

AdvisoryLock as_advisory_lock(TableLock mode) {
  return mode == TableLock::share ? AdvisoryLock::shared : AdvisoryLock::exclusive;
}

TableLock covering(TableLock first, TableLock second) {
  const Modes both = modes_of(first) | modes_of(second);
  auto mode = TableLock::access_share;
  while (!modes_of(mode).covers(both)) {
    mode = static_cast<TableLock>(static_cast<int>(mode) + 1);
  }
  return mode;
}

}  // namespace unknot::detail
