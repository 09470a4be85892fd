#include <algorithm>

#include <fmt/format.h>

#include "recording/values.hpp"
#include "sql/literal.hpp"
#include "stall/stalls.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_contended_things = 10;
constexpr std::size_t most_rows_of_a_table = 2;
constexpr std::uint64_t any_row = ~std::uint64_t{0};

/// A kind of lock, its table, its row and its advisory key.
using Thing = std::tuple<LockTarget::Kind, std::uint32_t, std::uint64_t, std::string>;

struct Tally {
  std::size_t transactions = 0;
  std::int64_t microseconds = 0;
  std::size_t round_trips = 0;
  std::int64_t longest = -1;
  const Statement* taker = nullptr;
  const SeenLock* lock = nullptr;
};

void add_unit(const Unit& unit, std::map<Thing, Tally>& tallies) {
  // Statements that were sent together share their times, and an implied COMMIT has none.
  std::set<std::int64_t> later_sends;
  std::map<Thing, Tally> own;
  std::int64_t end = 0;
  for (std::size_t step = unit.steps.size(); step-- > unit.inherited;) {
    const Statement& statement = *unit.steps[step];
    end = std::max(end, statement.ended);
    later_sends.erase(statement.started);
    for (const SeenLock& lock : statement.locks) {
      if (!is_wanted_by_others(lock)) {
        continue;
      }
      const std::int64_t held = end - statement.started;
      const Tally tally{1, held, later_sends.size(), held, &statement, &lock};
      own[{lock.kind, lock.table, lock.row, lock.advisory_key}] = tally;
      if (lock.kind == LockTarget::Kind::row) {
        own[{lock.kind, lock.table, any_row, ""}] = tally;
      }
    }
    if (statement.ended > 0) {
      later_sends.insert(statement.started);
    }
  }
  for (const auto& [thing, one] : own) {
    Tally& all = tallies[thing];
    const Tally& longest = one.longest > all.longest ? one : all;
    all = {all.transactions + 1,
           all.microseconds + one.microseconds,
           all.round_trips + one.round_trips,
           longest.longest,
           longest.taker,
           longest.lock};
  }
}

bool is_same_contention(const Contention& one, const Contention& other) {
  return one.target.table == other.target.table && one.transactions == other.transactions &&
         one.held == other.held;
}

}  // namespace

bool is_wanted_by_others(const SeenLock& lock) {
  if (lock.kind == LockTarget::Kind::row) {
    return !lock.is_own_row && lock.mode != LockMode{RowLock::key_share} &&
           lock.table != Recording::unknown_table;
  }
  return lock.kind == LockTarget::Kind::advisory ||
         (is_strong_table_lock(lock.mode) &&
          lock.mode != LockMode{TableLock::share_update_exclusive});
}

LockTarget target_of(const SeenLock& lock, const Statement& taker, const Recording& recording) {
  if (lock.kind == LockTarget::Kind::advisory) {
    return {.kind = lock.kind, .key = lock.advisory_key};
  }
  const NamedTable& table = recording.tables.at(lock.table).name;
  const std::vector<Value> values = values_of(taker, literals_in(*taker.sql));
  std::vector<std::string> conditions;
  const bool is_one_row = lock.kind == LockTarget::Kind::row && row_count_of(taker.answer) == 1 &&
                          taker.form->tables.size() == 1 && taker.form->names(table.name);
  for (std::size_t at = 0; is_one_row && at < std::min(values.size(), taker.form->slots.size());
       ++at) {
    if (const Slot& slot = taker.form->slots[at]; slot.use == Slot::Use::picks && values[at]) {
      conditions.push_back(fmt::format(
          "{} = {}", slot.column,
          is_integer(*values[at]) ? *values[at] : sql_literal(values[at]->substr(0, 60))));
    }
  }
  return {lock.kind, table.for_people(), fmt::format("{}", fmt::join(conditions, " AND "))};
}

SitedSql sited(const Statement& statement, const Workload& workload) {
  return {sql_with_values(statement), workload.relays.site_of(statement)};
}

std::vector<Contention> find_contention(const Workload& workload) {
  std::map<Thing, Tally> tallies;
  for (const Unit& unit : workload.units) {
    if (unit.role == Role::application && !unit.is_whole_test) {
      add_unit(unit, tallies);
    }
  }
  std::vector<std::pair<Thing, Tally>> ranked;
  std::ranges::copy_if(tallies, std::back_inserter(ranked),
                       [](const auto& entry) { return entry.second.transactions > 1; });
  std::ranges::stable_sort(ranked, std::greater{},
                           [](const auto& entry) { return entry.second.microseconds; });
  std::vector<Contention> found;
  std::map<std::uint32_t, std::size_t> rows_listed;
  for (const auto& [thing, tally] : ranked) {
    const auto& [kind, table, row, key] = thing;
    Contention entry{.target = target_of(*tally.lock, *tally.taker, *workload.recording),
                     .mode = tally.lock->mode,
                     .transactions = tally.transactions,
                     .held = std::chrono::microseconds{tally.microseconds} / tally.transactions,
                     .round_trips = static_cast<double>(tally.round_trips) /
                                    static_cast<double>(tally.transactions),
                     .taker = sited(*tally.taker, workload)};
    if (kind == LockTarget::Kind::row && row == any_row) {
      entry.target.key.clear();
      if (!found.empty() && is_same_contention(found.back(), entry)) {
        continue;  // that row is the only one
      }
    } else if (kind == LockTarget::Kind::row &&
               (entry.target.key.empty() || ++rows_listed[table] > most_rows_of_a_table)) {
      continue;
    }
    found.push_back(std::move(entry));
    if (found.size() == most_contended_things) {
      break;
    }
  }
  return found;
}

}  // namespace unknot::tool
