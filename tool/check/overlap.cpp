#include "check/overlap.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/core.h>

#include "check/contention.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t never = std::numeric_limits<std::size_t>::max();
constexpr std::size_t max_cycle_search_steps = 20'000'000;
constexpr std::size_t max_unordered_gates = 32;

/// The locks of a transaction up to the end of one step, in order.
struct Trace {
  Action action;
  bool is_certain = true;  ///< to take these locks in this order, and to wait for them
  std::vector<Lock> locks{};
  std::size_t step_begins = 0;
  std::multimap<LockIdentity, std::size_t> places{};

  [[nodiscard]] std::size_t first_conflict(const Lock& lock) const {
    auto [place, end] = places.equal_range(lock.identity());
    for (; place != end && !locks[place->second].conflicts_with(lock); ++place) {
    }
    return place != end ? place->second : never;
  }

  /// Nobody else sees the new rows whose ids begin with `own_rows`.
  void append(const std::vector<Lock>& more, std::string_view own_rows = Lock::new_row) {
    for (const Lock& lock : more) {
      if (!lock.is_ordered() ||
          (!lock.id.empty() && !(lock.is_on_new_row() && lock.id.starts_with(own_rows)))) {
        if (!lock.is_passing) {
          places.emplace(lock.identity(), locks.size());
        }
        locks.push_back(lock);
      }
    }
  }
};

/// The step's locks as they would be once others have deleted the rows whose keys it passes. Empty
/// if nobody does.
std::vector<Lock> with_keys_gone(const Footprint& step,
                                 const std::vector<std::vector<Footprint>>& alone) {
  std::set<LockIdentity> removable;
  for (const auto& steps : alone) {
    for (const Footprint& other : steps) {
      for (const Lock& row : other.overwritten) {
        if (&other != &step && row.mode == LockMode{RowLock::update}) {
          removable.insert(row.identity());
        }
      }
    }
  }
  std::vector<Lock> locks = step.locks;
  bool differs = false;
  for (Lock& key : locks) {
    const Lock row{.kind = Lock::Kind::row, .table = key.table, .id = key.existing_row};
    if (key.is_passing && removable.contains(row.identity())) {
      key.is_passing = false;
      key.existing_row.clear();
      differs = true;
    }
  }
  return differs ? locks : std::vector<Lock>{};
}

/// One for each way in which a step has been seen to take several rows or keys.
void add_traces(std::size_t session, const SpecSession& spec,
                const std::vector<std::vector<Footprint>>& all_alone, const Dependence& dependence,
                std::vector<Trace>& traces) {
  const std::vector<Footprint>& alone = all_alone[session];
  Trace held{.action = {}};
  for (std::size_t number = 0; number < alone.size(); ++number) {
    const Action action{session, number};
    const auto add = [&](const std::vector<Lock>& locks, bool is_alone) {
      if (std::ranges::count_if(locks, &Lock::is_ordered) > 1) {
        Trace& trace = traces.emplace_back(held);
        trace.action = action;
        trace.is_certain = is_alone && !StatementWords{block_of(spec, number).sql}.never_waits();
        trace.step_begins = trace.locks.size();
        trace.append(locks, is_alone ? std::string{Lock::new_row}
                                     : fmt::format("{} {} ", Lock::new_row, session));
      }
    };
    add(alone[number].locks, true);
    if (std::ranges::any_of(alone[number].locks, &Lock::is_passing)) {
      add(with_keys_gone(alone[number], all_alone), false);
    }
    for (const auto& variant : dependence.variants(action)) {
      add(variant, false);
    }
    held.append(alone[number].locks);
    if (alone[number].releases) {
      // It may keep more than its session's advisory locks, and then too much is proposed.
      std::vector<Lock> kept = std::exchange(held, {.action = {}}).locks;
      std::erase_if(kept, [&](const Lock& lock) {
        return lock.kind != Lock::Kind::advisory || alone[number].hides_locks ||
               std::ranges::count(alone[number].freed, lock.identity()) > 0;
      });
      held.append(kept);
    }
  }
}

/// Looks for transactions that can each be partway through a step, holding nothing in conflict,
/// while each wants what the next took in its step.
class CycleFinder {
 public:
  CycleFinder(const std::vector<Trace>& traces, Overlaps& overlaps)
      : traces_(traces), overlaps_(overlaps) {}

  void search_from(const Trace& first) {
    std::vector<std::size_t> wanted;
    for (std::size_t place = first.step_begins + 1; place < first.locks.size(); ++place) {
      chain_ = {{&first, place}};
      if (first.locks[place].is_ordered() && closes()) {
        wanted.push_back(place);
        if (std::ranges::all_of(chain_, &Party::is_sure_to_wait)) {
          overlaps_.certain.clear();
          for (const Party& party : chain_) {
            overlaps_.certain.push_back(party.trace->action);
          }
        }
      }
    }
    // Behind a gate in the middle both sides hold something, so it matters not who wakes first.
    if (!wanted.empty()) {
      add_gates(first, wanted[(wanted.size() - 1) / 2]);
      add_gates(first, wanted.back());
    }
  }

 private:
  struct Party {
    const Trace* trace;
    std::size_t wants;  // it holds all before this

    /// DO NOTHING may give up at one of a row's keys, and never look at the others.
    [[nodiscard]] bool is_sure_to_wait() const {
      const Lock& wanted = trace->locks[wants];
      return trace->is_certain && (!wanted.is_passing || !wanted.existing_row.empty());
    }
  };

  void add_gates(const Trace& trace, std::size_t place) {
    // A key that an UPDATE sets cannot be inserted by a gate, but its row can be locked.
    std::size_t row = place;
    while (row > trace.step_begins && trace.locks[row].kind == Lock::Kind::unique_key &&
           trace.locks[row].ordinal == trace.locks[place].ordinal) {
      --row;
    }
    if (trace.locks[row].kind == Lock::Kind::row && !trace.locks[place].is_passing) {
      overlaps_.gates.push_back(trace.locks[row]);
    }
    overlaps_.gates.push_back(trace.locks[place]);
  }

  bool closes() {
    const Lock& wanted = chain_.back().trace->locks[chain_.back().wants];
    const std::size_t in_first = chain_.front().trace->first_conflict(wanted);
    if (chain_.size() > 1 && in_first >= chain_.front().trace->step_begins &&
        in_first < chain_.front().wants) {
      return true;
    }
    return std::ranges::any_of(traces_,
                               [&](const Trace& next) { return closes_through(next, wanted); });
  }

  bool closes_through(const Trace& next, const Lock& wanted) {
    const std::size_t held = next.first_conflict(wanted);
    if (held == never || held < next.step_begins) {
      return false;
    }
    std::size_t furthest = next.locks.size() - 1;
    for (const Party& party : chain_) {
      if (party.trace->action.session == next.action.session) {
        return false;
      }
      furthest = std::min(furthest, reach(*party.trace, next)[party.wants]);
    }
    for (std::size_t wants = furthest; wants > held; --wants) {
      overlaps_.gave_up = overlaps_.gave_up || ++steps_ > max_cycle_search_steps;
      chain_.push_back({&next, wants});
      if (!overlaps_.gave_up && closes()) {
        return true;
      }
      chain_.pop_back();
    }
    return false;
  }

  /// For each number of locks that `holder` has, where `other` would be stopped.
  const std::vector<std::size_t>& reach(const Trace& holder, const Trace& other) {
    std::vector<std::size_t>& stops = reaches_[{&holder, &other}];
    if (stops.empty()) {
      stops.push_back(never);
      for (const Lock& lock : holder.locks) {
        stops.push_back(
            std::min(stops.back(), lock.is_passing ? never : other.first_conflict(lock)));
      }
    }
    return stops;
  }

  const std::vector<Trace>& traces_;
  Overlaps& overlaps_;
  std::vector<Party> chain_;
  std::map<std::pair<const Trace*, const Trace*>, std::vector<std::size_t>> reaches_;
  std::size_t steps_ = 0;
};

/// Nothing shows in which order one statement takes its table and advisory locks, so each that it
/// contends for is a place for a gate. A key that cannot be read or compared is no such place.
void add_unordered_gates(const std::vector<std::vector<Footprint>>& alone, Overlaps& overlaps) {
  std::size_t added = 0;
  for (const Contender& step : contenders(alone)) {
    for (const Lock& lock : step.locks) {
      if (lock.kind == Lock::Kind::unique_key && lock.id.empty()) {
        overlaps.unsearched.insert(lock.table);
      } else if (!lock.is_ordered() && ++added <= max_unordered_gates) {
        overlaps.gates.push_back(lock);
      }
    }
  }
  overlaps.gave_up = overlaps.gave_up || added > max_unordered_gates;
}

/// Under such a constraint a key goes into the index before rivals are looked for, so two writers
/// can each find the other. A unique index shows that only to writers of several keys.
void add_late_check_gates(const std::vector<std::vector<Footprint>>& alone, Overlaps& overlaps) {
  std::map<LockIdentity, std::size_t> first_writers;
  for (std::size_t session = 0; session < alone.size(); ++session) {
    for (const Footprint& step : alone[session]) {
      const bool writes_several = std::ranges::count_if(step.locks, &Lock::is_checked_late) > 1;
      for (const Lock& lock : step.locks) {
        if (lock.is_checked_late && (lock.id.empty() || writes_several) &&
            first_writers.try_emplace(lock.identity(), session).first->second != session) {
          overlaps.gates.push_back(lock);
          break;
        }
      }
    }
  }
}

}  // namespace

Overlaps find_overlaps(const Sessions& sessions, const std::vector<std::vector<Footprint>>& alone,
                       const Dependence& dependence) {
  std::vector<Trace> traces;
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    add_traces(session, sessions[session], alone, dependence, traces);
  }
  Overlaps overlaps;
  CycleFinder finder{traces, overlaps};
  for (const Trace& trace : traces) {
    finder.search_from(trace);
  }
  add_unordered_gates(alone, overlaps);
  add_late_check_gates(alone, overlaps);

  for (const Lock& lock : overlaps.gates) {
    if (lock.is_on_new_row()) {
      overlaps.unsearched.insert(lock.table);
    }
  }
  std::erase_if(overlaps.gates, std::mem_fn(&Lock::is_on_new_row));

  std::set<std::tuple<LockIdentity, LockMode, std::string>> seen;
  std::erase_if(overlaps.gates, [&](const Lock& lock) {
    return !seen.emplace(lock.identity(), lock.mode, lock.id.empty() ? lock.row : lock.existing_row)
                .second;
  });
  return overlaps;
}

}  // namespace unknot::tool
