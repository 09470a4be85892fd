#include "predict/transplant.hpp"

#include <algorithm>

#include "predict/keyed_locks.hpp"
#include "predict/substitution.hpp"

namespace unknot::tool {
namespace {

/// Of the same type, and unlikely to be in use.
std::string fresh_value(std::string value, int guest) {
  if (!value.empty() && value.size() < 18 &&
      value.find_first_not_of("0123456789") == std::string::npos) {
    return std::to_string(std::stoll(value) + (10'007LL * guest));
  }
  const auto last = std::ranges::find_if(
      value.rbegin(), value.rend(), [](unsigned char byte) { return std::isalnum(byte) != 0; });
  if (last == value.rend()) {
    return value + std::to_string(guest);
  }
  const char digit = static_cast<char>('0' + guest);
  *last = *last == digit ? '0' : digit;
  return value;
}

/// Whether a second request would have a key of its own here.
bool is_own(const Lock& lock, const Specimen& specimen) {
  return lock.kind == Lock::Kind::unique_key ||
         (lock.kind == Lock::Kind::row &&
          specimen.variation.own_tables.contains(specimen.schema->at(lock.table).root));
}

/// A key that stays is listed too, so that it is not taken for an equal number that moves.
void add_own_key(const Lock& lock, std::size_t step, std::optional<int> fresh_for_guest,
                 std::vector<Substitution>& changes) {
  const RowValues key = values_in_label(lock.id);
  if (!key.key_columns.empty()) {
    const std::string& column = key.key_columns.back();
    const std::string& value = key.columns.at(column);
    changes.push_back({lock.table, column, value,
                       fresh_for_guest ? fresh_value(value, *fresh_for_guest) : value, true, step});
  }
}

void add_move(const KeyedLock& own, const KeyedLock& target, std::vector<Substitution>& changes) {
  for (const auto& [column, value] : own.values.columns) {
    if (const auto other = target.values.columns.find(column);
        other != target.values.columns.end() && !other->second.empty()) {
      const bool is_key = std::ranges::count(own.values.key_columns, column) > 0;
      changes.push_back({own.table, column, value, other->second, is_key, own.place.step});
    }
  }
}

/// An upserted key and the row that has it go by different ids.
bool is_on_same_key(const KeyedLock& one, const KeyedLock& other) {
  if (one.kind == other.kind) {
    return one.id == other.id;
  }
  const RowValues& key = one.kind == KeyedLock::Kind::row ? other.values : one.values;
  const RowValues& row = one.kind == KeyedLock::Kind::row ? one.values : other.values;
  return one.family == other.family && std::ranges::includes(row.columns, key.columns);
}

}  // namespace

void Transplanter::add_host(const Specimen& host) {
  ++hosts_;
  for (const KeyedLock& lock : host.keyed) {
    targets_.try_emplace({lock.family, rank_of(lock, naming_)}, lock);
  }
  for (const Footprint& step : host.steps) {
    for (const Lock& lock : step.locks) {
      locked_.insert(lock.identity());
    }
  }
}

std::vector<std::string> Transplanter::rewritten(const Specimen& guest) const {
  std::vector<Substitution> changes;
  for (const KeyedLock& lock : guest.keyed) {
    const KeyedLock* target = target_of(lock);
    add_move(lock, target != nullptr ? *target : lock, changes);
  }
  for (std::size_t step = 0; step < guest.steps.size(); ++step) {
    for (const Lock& lock : guest.steps[step].locks) {
      const bool is_taken = locked_.contains(lock.identity());
      if (is_own(lock, guest) && (is_taken || lock.kind == Lock::Kind::row)) {
        add_own_key(lock, step, is_taken ? std::optional{hosts_} : std::nullopt, changes);
      }
    }
  }
  std::vector<std::string> sql;
  sql.reserve(guest.sql.size());
  for (const std::string& statement : guest.sql) {
    sql.push_back(substitute(statement, sql.size(), changes));
  }
  return sql;
}

bool Transplanter::took_hold(const Specimen& before, const Specimen& after,
                             std::size_t last_step) const {
  return std::ranges::all_of(before.keyed, [&](const KeyedLock& lock) {
    const KeyedLock* target = target_of(lock);
    return lock.place.step > last_step || !lock.is_exclusive() || target == nullptr ||
           std::ranges::any_of(
               after.keyed, [&](const KeyedLock& held) { return is_on_same_key(held, *target); });
  });
}

const KeyedLock* Transplanter::target_of(const KeyedLock& lock) const {
  const auto target = targets_.find({lock.family, rank_of(lock, naming_)});
  return target != targets_.end() ? &target->second : nullptr;
}

}  // namespace unknot::tool
