#include "predict/transplant.hpp"

#include <algorithm>

#include "footprint/ranks.hpp"
#include "predict/substitution.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

/// An advisory key's numbers stand in for columns.
RowValues values_of(const Specimen& specimen, const Lock& lock) {
  if (lock.kind == Lock::Kind::row) {
    const auto found = specimen.rows.find({lock.table, lock.id});
    return found != specimen.rows.end() ? found->second : RowValues{};
  }
  RowValues values;
  for (const SqlToken& token : scan_sql(lock.id).tokens) {
    if (token.kind == SqlToken::Kind::number) {
      values.key_columns.push_back(std::to_string(values.columns.size()));
      values.columns[values.key_columns.back()] = token.text;
    }
  }
  return values;
}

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

/// A second request would insert a key of its own. `lock.id` ends "column = value".
Substitution fresh_key(const Lock& lock, std::size_t step, int guest) {
  const std::vector<SqlToken> tokens = scan_sql(lock.id).tokens;
  const std::string value = value_of_constant(tokens.back());
  const std::string column = tokens.size() >= 3 ? tokens[tokens.size() - 3].word() : "";
  return {lock.table, column, value, fresh_value(value, guest), true, step};
}

}  // namespace

void Transplanter::add_host(const Specimen& host) {
  ++hosts_;
  for (const auto& [place, rank] : ranks_of(host)) {
    targets_.try_emplace(rank, host.at(place).id, values_of(host, host.at(place)));
  }
  for (const Footprint& step : host.steps) {
    for (const Lock& lock : step.locks) {
      if (lock.kind == Lock::Kind::unique_key && !lock.id.empty()) {
        inserted_keys_.insert(lock.identity());
      }
    }
  }
}

std::vector<std::string> Transplanter::rewritten(const Specimen& guest) const {
  std::vector<Substitution> changes;
  for (const auto& [place, rank] : ranks_of(guest)) {
    const auto target = targets_.find(rank);
    const RowValues own = values_of(guest, guest.at(place));
    for (const auto& [column, value] : own.columns) {
      if (target != targets_.end() && target->second.values.columns.contains(column)) {
        changes.push_back({rank.first, column, value, target->second.values.columns.at(column),
                           std::ranges::count(own.key_columns, column) > 0, place.step});
      }
    }
  }
  for (std::size_t step = 0; step < guest.steps.size(); ++step) {
    for (const Lock& lock : guest.steps[step].locks) {
      if (inserted_keys_.contains(lock.identity())) {
        changes.push_back(fresh_key(lock, step, hosts_));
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
  std::set<std::pair<std::string, std::string>> locked;
  for (const auto& [place, rank] : ranks_of(after)) {
    locked.emplace(rank.first, after.at(place).id);
  }
  return std::ranges::all_of(ranks_of(before), [&](const auto& entry) {
    const auto& [place, rank] = entry;
    const detail::Modes modes = before.at(place).modes();
    const auto target = targets_.find(rank);
    return place.step > last_step || !modes.conflicts_with(modes) || target == targets_.end() ||
           locked.contains({rank.first, target->second.id});
  });
}

std::map<LockPlace, Transplanter::Rank> Transplanter::ranks_of(const Specimen& specimen) const {
  const RowRanks ranks{specimen.steps};
  std::map<LockPlace, Rank> all;
  for (std::size_t step = 0; step < specimen.steps.size(); ++step) {
    for (std::size_t index = 0; index < specimen.steps[step].locks.size(); ++index) {
      const Lock& lock = specimen.at({step, index});
      if (lock.kind == Lock::Kind::row || lock.kind == Lock::Kind::advisory) {
        all[{step, index}] = {lock.table, naming_ == Naming::from_highest
                                              ? ranks.from_highest(lock)
                                              : ranks.from_lowest(lock)};
      }
    }
  }
  return all;
}

}  // namespace unknot::tool
