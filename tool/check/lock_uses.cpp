#include "check/lock_uses.hpp"

#include <algorithm>
#include <ranges>

#include "lab/cause.hpp"

namespace unknot::tool {
namespace {

/// A pair such as "(1, 2)" sorts by its first number, and then by its second.
std::int64_t advisory_rank(const std::string& key) {
  if (!key.starts_with('(')) {
    return std::stoll(key);
  }
  const std::int64_t second = std::stoll(key.substr(key.find(',') + 1));
  constexpr std::int64_t span = std::int64_t{1} << 32U;
  return (std::stoll(key.substr(1)) * span) + second + (span / 2);
}

}  // namespace

LockTarget LockUses::target_of(const Lock& lock) {
  LockTarget target{.kind = lock.kind,
                    .table = lock.table,
                    .key = lock.id,
                    .index = lock.index,
                    .is_checked_late = lock.is_checked_late};
  if (lock.kind == Lock::Kind::advisory) {
    target.rank = advisory_rank(lock.id);
  }
  const Catalog& catalog = workspace_.catalog();
  const Relation* table = catalog.by_name(lock.table);
  if (table == nullptr) {
    return target;
  }
  Connection& control = workspace_.stepper().control();
  target.relation = kind_of(*table);
  if (!tables_.contains(lock.table)) {
    tables_[lock.table] = read_table_facts(control, catalog, *table);
  }
  if (lock.kind == Lock::Kind::unique_key) {
    target.rank = lock.rank;
  } else if (lock.kind == Lock::Kind::row) {
    target.key =
        lock.is_on_new_row() || lock.id.empty() ? "" : describe_row(control, *table, lock.id);
    const auto& keys = row_keys(*table);
    if (const auto key = keys.find(lock.id); key != keys.end()) {
      target.values = key->second.values;
      target.rank = key->second.rank;
    }
  }
  return target;
}

LockUse LockUses::use_of(Action action, const Lock& lock) {
  LockUse use{.target = target_of(lock)};
  if (lock.mode == LockMode{} && lock.kind != Lock::Kind::unique_key) {
    return use;
  }
  const std::string& sql = block_of(finding_.cast.sessions[action.session], action.number).sql;
  use.mode = lock.kind == Lock::Kind::unique_key ? KeyInsert{} : lock.mode;
  use.cause = find_cause(workspace_.stepper().control(), workspace_.catalog(), sql,
                         finding_.cast.alone[action.session], action.number, lock);
  use.is_for_session =
      lock.kind == Lock::Kind::advisory && workspace_.functions().hidden_in(sql).takes_session_lock;
  use.inserted_ranks = ranks_offered(action, lock);
  return use;
}

const std::map<std::string, RowKey>& LockUses::row_keys(const Relation& table) {
  if (!row_keys_.contains(table.name)) {
    std::vector<std::string> addresses;
    for (const auto* footprints : {&finding_.cast.alone, &finding_.run.footprints}) {
      for (const Footprint& step : *footprints | std::views::join) {
        for (const Lock& lock : step.locks) {
          if (lock.kind == Lock::Kind::row && lock.table == table.name && !lock.is_on_new_row()) {
            addresses.push_back(lock.id);
          }
        }
      }
    }
    row_keys_[table.name] = read_row_keys(workspace_.stepper().control(), table, addresses);
  }
  return row_keys_.at(table.name);
}

std::vector<std::int64_t> LockUses::ranks_offered(Action action, const Lock& lock) const {
  const Footprint& step = finding_.cast.alone[action.session].at(action.number);
  const std::vector<Lock>& keys = step.offered.empty() ? step.locks : step.offered;
  std::string index = lock.index;
  // An upsert reaches a row by one of its keys.
  if (const auto way = std::ranges::find(keys, lock.id, &Lock::existing_row);
      lock.kind == Lock::Kind::row && way != keys.end()) {
    index = way->index;
  }
  std::vector<std::int64_t> ranks;
  for (const Lock& key : keys) {
    if (key.kind == Lock::Kind::unique_key && key.table == lock.table && key.index == index) {
      ranks.push_back(key.rank);
    }
  }
  return ranks;
}

}  // namespace unknot::tool
