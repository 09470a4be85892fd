#include "locks/plan.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "locks/advisory_request.hpp"
#include "locks/row_request.hpp"
#include "locks/table_request.hpp"
#include "locks/waiting.hpp"
#include "order/modes.hpp"
#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

std::string joined(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, std::string_view{"\0", 1}));
}

/// All that is wanted at one place in the order.
struct Stop {
  const PlacedAdvisory* advisory = nullptr;
  TableName table{};
  std::optional<TableLock> table_mode{};
  std::vector<std::size_t> row_sets{};  // indexes into WantedLocks::rows
  RowRequest* rows = nullptr;
};

void explain_missing_table(const Error& error) {
  if (error.sqlstate() == "42P01" || error.sqlstate() == "3F000") {
    Error::Fields fields = error.fields();
    fields.hint = table_name_hint;
    throw UsageError{std::move(fields)};
  }
}

class Plan {
 public:
  Plan(TransactionState& state, const WantedLocks& wanted, Wait wait, std::source_location where)
      : state_(state),
        wanted_(wanted),
        wait_(wait),
        where_(where),
        advisory_(place_advisory(wanted.advisory, state.declared_order(), where)) {
    gather();
    for (auto& [resource, stop] : stops_) {
      add_requests(stop);
    }
  }

  LockedSet run() {
    std::vector<Statement> trip;
    for (const auto& request : requests_) {
      request->add_to(trip);
    }
    const Explain explain = wanted_.tables.empty() ? Explain{} : explain_missing_table;
    const std::vector<Result> results = run_waiting(state_, wait_, std::move(trip), explain);
    for (const auto& request : requests_) {
      request->read(results);
    }

    LockedSet locked{.rows = std::vector<LockedRows>(wanted_.rows.size())};
    for (const auto& [resource, stop] : stops_) {
      if (stop.row_sets.size() == 1) {
        locked.rows[stop.row_sets.front()] = std::move(stop.rows->outcome());
      } else if (stop.rows != nullptr) {
        share_out(stop, locked);
      }
    }
    return locked;
  }

 private:
  void gather() {
    for (const PlacedAdvisory& lock : advisory_) {
      stops_[lock.resource].advisory = &lock;
    }
    for (const auto& [name, mode] : wanted_.tables) {
      Stop& stop = table_stop(name);
      stop.table_mode = covering(mode, stop.table_mode.value_or(mode));
    }
    std::size_t row_keys = 0;
    for (std::size_t index = 0; index < wanted_.rows.size(); ++index) {
      table_stop(wanted_.rows[index].table).row_sets.push_back(index);
      row_keys += wanted_.rows[index].keys.size();
    }
    require_count("the number of row keys", row_keys, 0, max_row_keys, where_);
    require_count("the number of tables", stops_.size() - advisory_.size(), 0, max_locked_tables,
                  where_);
  }

  Stop& table_stop(const std::string& name) {
    const TableName table = TableName::parse(name, where_);
    Stop& stop = stops_[state_.declared_order().table(table)];
    if (!stop.table.name.empty() && stop.table.schema != table.schema) {
      throw UsageError{
          {.message = fmt::format("one call names both {} and {}", stop.table.sql(), table.sql()),
           .hint = "Write a table's name the same way each time.",
           .where = where_}};
    }
    stop.table = table;
    return stop;
  }

  void add_requests(Stop& stop) {
    if (stop.advisory != nullptr) {
      add_advisory(*stop.advisory);
    }
    if (stop.table_mode) {
      // Locking rows takes ROW SHARE on their table, which must not come as an upgrade.
      const TableLock least =
          stop.row_sets.empty() ? TableLock::access_share : TableLock::row_share;
      add_table(stop.table, covering(*stop.table_mode, least));
    }
    if (!stop.row_sets.empty()) {
      add_rows(stop);
    }
  }

  /// The last request, if the next lock can join it.
  template <class Request, class Mode>
  Request* joinable(Mode mode) {
    auto* last = requests_.empty() ? nullptr : dynamic_cast<Request*>(requests_.back().get());
    return last != nullptr && last->mode() == mode ? last : nullptr;
  }

  template <class Request, class... Arguments>
  Request* append(Arguments&&... arguments) {
    auto request = std::make_unique<Request>(state_, std::forward<Arguments>(arguments)...);
    Request* added = request.get();
    requests_.push_back(std::move(request));
    return added;
  }

  void add_advisory(const PlacedAdvisory& lock) {
    if (auto* last = joinable<AdvisoryRequest>(lock.mode)) {
      last->add_key(lock);
    } else {
      append<AdvisoryRequest>(std::vector{lock}, wait_, where_);
    }
  }

  void add_table(const TableName& table, TableLock mode) {
    auto* last = joinable<TableRequest>(mode);
    (last != nullptr ? last : append<TableRequest>(mode, wait_, where_))->add_table(table);
  }

  void add_rows(Stop& stop) {
    const WantedLocks::Rows& first = wanted_.rows[stop.row_sets.front()];
    RowLock strength = first.strength;
    std::vector<Key> keys;
    std::unordered_set<std::string> seen;
    for (const std::size_t index : stop.row_sets) {
      const WantedLocks::Rows& rows = wanted_.rows[index];
      if (rows.key_columns != first.key_columns) {
        throw UsageError{
            {.message = fmt::format("rows of {} are asked for by two different keys", first.table),
             .hint = "Use the same key columns, so that one statement can put them in order.",
             .where = where_}};
      }
      strength = std::max(strength, rows.strength);
      std::ranges::copy_if(rows.keys, std::back_inserter(keys),
                           [&](const Key& key) { return seen.insert(joined(key.parts())).second; });
    }

    auto finder = state_.catalog().get<RowFinder>(
        fmt::format("rows{0}{1}{0}{2}", '\0', first.table, joined(first.key_columns)), [&] {
          return RowFinder{TableShape::look_up(state_, first.table, where_), first.key_columns,
                           where_};
        });
    stop.rows = append<RowRequest>(std::move(finder), std::move(keys),
                                   RowLockOptions{strength, wait_}, where_);
  }

  /// Gives each of a table's row sets its own part of the one outcome.
  void share_out(const Stop& stop, LockedSet& locked) const {
    std::unordered_map<std::string, std::vector<std::size_t>> askers;
    for (const std::size_t index : stop.row_sets) {
      for (const Key& key : wanted_.rows[index].keys) {
        std::vector<std::size_t>& sets = askers[joined(key.parts())];
        if (sets.empty() || sets.back() != index) {
          sets.push_back(index);
        }
      }
    }
    for (const auto group : {&LockedRows::locked, &LockedRows::missing, &LockedRows::skipped}) {
      for (const Key& key : stop.rows->outcome().*group) {
        for (const std::size_t index : askers.at(joined(key.parts()))) {
          (locked.rows[index].*group).push_back(key);
        }
      }
    }
  }

  TransactionState& state_;
  const WantedLocks& wanted_;
  Wait wait_;
  std::source_location where_;
  std::vector<PlacedAdvisory> advisory_;
  std::map<Resource, Stop> stops_;
  std::vector<std::unique_ptr<LockRequest>> requests_;
};

}  // namespace

LockedSet take_in_order(TransactionState& state, const WantedLocks& wanted, Wait wait,
                        std::source_location where) {
  return Plan{state, wanted, wait, where}.run();
}

}  // namespace unknot::detail
