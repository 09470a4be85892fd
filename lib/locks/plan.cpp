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

// Raised by the server, so that the owner of a borrowed transaction retries it like any other.
constexpr std::string_view start_over_sql = R"(
  DO $$ BEGIN
    RAISE serialization_failure USING
      MESSAGE = 'could not serialize access: the snapshot is older than the table locks',
      DETAIL = 'A row or an advisory lock that comes before them in the lock order was busy.',
      HINT = 'Run the transaction again.';
  END $$)";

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
  }

  LockedSet run() {
    if (may_read_before_a_table_lock() && state_.awaits_snapshot(where_)) {
      return has_table_after_a_read() && may_wait(wait_) ? take_tables_out_of_order()
                                                         : take_tables_first(wait_);
    }
    return take(Part::everything, wait_);
  }

 private:
  enum class Part { everything, tables, the_rest };

  /// All but LOCK TABLE is a read: rows, advisory locks, and sharing a timeout among statements.
  [[nodiscard]] bool may_read_before_a_table_lock() const {
    if (wanted_.tables.empty()) {
      return false;
    }
    const auto has_another_mode = [&](const WantedLocks::Table& table) {
      return table.mode != wanted_.tables.front().mode;
    };
    return !wanted_.rows.empty() || !wanted_.advisory.empty() ||
           (wait_.kind() == Wait::Kind::timeout &&
            std::ranges::any_of(wanted_.tables, has_another_mode));
  }

  [[nodiscard]] bool has_table_after_a_read() const {
    bool has_read = false;
    for (const auto& [resource, stop] : stops_) {
      if (has_read && stop.table_mode) {
        return true;
      }
      has_read = has_read || stop.advisory != nullptr || !stop.row_sets.empty();
    }
    return false;
  }

  LockedSet take_tables_first(Wait wait_for_the_rest) {
    make_requests(Part::tables, wait_);
    for (const auto& request : requests_) {
      send({&request, 1}, wait_);
    }
    return take(Part::the_rest, wait_for_the_rest);
  }

  /// Holding a table while waiting for what comes before it could deadlock. So if that is busy, the
  /// tables are let go and all is waited for in order. By then the snapshot is too old, and the
  /// transaction starts over, as it does after any wait for a row that its holder changed.
  LockedSet take_tables_out_of_order() {
    try {
      LockedSet locked;
      state_.nest([&] { locked = take_tables_first(Wait::nowait()); }, where_);
      return locked;
    } catch (const LockNotAvailable&) {
      take(Part::everything, wait_);
      state_.run_one({.text = std::string{start_over_sql}, .where = where_});
      throw;  // not reached: that statement always fails
    } catch (const Error& error) {
      if (!error.sqlstate().empty()) {
        state_.fail(std::current_exception());  // the savepoint is not the caller's
      }
      throw;
    }
  }

  LockedSet take(Part part, Wait wait) {
    make_requests(part, wait);
    send(requests_, wait);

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

  /// In one round trip.
  void send(std::span<const std::unique_ptr<LockRequest>> requests, Wait wait) {
    std::vector<Statement> trip;
    for (const auto& request : requests) {
      request->add_to(trip);
    }
    const Explain explain = wanted_.tables.empty() ? Explain{} : explain_missing_table;
    const pg::Deadline since = pg::Clock::now() - waited_;
    const std::vector<Result> results = run_waiting(state_, wait, std::move(trip), explain, since);
    waited_ = pg::Clock::now() - since;
    for (const auto& request : requests) {
      request->read(results);
    }
  }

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

  void make_requests(Part part, Wait wait) {
    requests_.clear();
    for (auto& [resource, stop] : stops_) {
      if (stop.advisory != nullptr && part != Part::tables) {
        add_advisory(*stop.advisory, wait);
      }
      if (stop.table_mode && part != Part::the_rest) {
        // Locking rows takes ROW SHARE on their table, which must not come as an upgrade.
        const TableLock least =
            stop.row_sets.empty() ? TableLock::access_share : TableLock::row_share;
        add_table(stop.table, covering(*stop.table_mode, least), wait);
      }
      if (!stop.row_sets.empty() && part != Part::tables) {
        add_rows(stop, wait);
      }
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

  void add_advisory(const PlacedAdvisory& lock, Wait wait) {
    if (auto* last = joinable<AdvisoryRequest>(lock.mode)) {
      last->add_key(lock);
    } else {
      append<AdvisoryRequest>(std::vector{lock}, wait, where_);
    }
  }

  void add_table(const TableName& table, TableLock mode, Wait wait) {
    auto* last = joinable<TableRequest>(mode);
    (last != nullptr ? last : append<TableRequest>(mode, wait, where_))->add_table(table);
  }

  void add_rows(Stop& stop, Wait wait) {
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
                                   RowLockOptions{strength, wait}, where_);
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
  pg::Clock::duration waited_{};  // in all trips so far, which looking a table up is not part of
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
