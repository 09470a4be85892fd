#include "check/overlap.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/core.h>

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
        places.emplace(lock.identity(), locks.size());
        locks.push_back(lock);
      }
    }
  }
};

/// One for each way in which a step has been seen to take several rows or keys.
void add_traces(std::size_t session, const SpecSession& spec, const std::vector<Footprint>& alone,
                const Dependence& dependence, std::vector<Trace>& traces) {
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
    for (const auto& variant : dependence.variants(action)) {
      add(variant, false);
    }
    held.append(alone[number].locks);
    if (alone[number].releases) {
      held = {.action = {}};  // which may forget a guard, and so propose too much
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
        if (std::ranges::all_of(chain_,
                                [](const Party& party) { return party.trace->is_certain; })) {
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
  };

  void add_gates(const Trace& trace, std::size_t place) {
    // A key that an UPDATE sets cannot be inserted by a gate, but its row can be locked.
    std::size_t row = place;
    while (row > trace.step_begins && trace.locks[row].kind == Lock::Kind::unique_key &&
           trace.locks[row].ordinal == trace.locks[place].ordinal) {
      --row;
    }
    if (trace.locks[row].kind == Lock::Kind::row) {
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
        stops.push_back(std::min(stops.back(), other.first_conflict(lock)));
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

/// Nothing shows in which order one statement takes its table and advisory locks. So each is a
/// place for a gate, if the statement contends for something else as well, with another such
/// statement.
void add_unordered_gates(const std::vector<std::vector<Footprint>>& alone, Overlaps& overlaps) {
  std::vector<Trace> steps;
  for (std::size_t session = 0; session < alone.size(); ++session) {
    for (const Footprint& step : alone[session]) {
      steps.emplace_back(Trace{.action = {session, 0}}).append(step.locks);
    }
  }
  const auto contested = [](const Trace& step, const Lock& lock, const std::vector<Trace>& rivals) {
    return std::ranges::any_of(rivals, [&](const Trace& rival) {
      return rival.action.session != step.action.session && rival.first_conflict(lock) != never;
    });
  };
  const auto takes_too_little = [&](const Trace& step) {
    return std::ranges::count_if(
               step.locks, [&](const Lock& lock) { return contested(step, lock, steps); }) < 2;
  };
  // Dropping one step can leave another with too little to contend for.
  for (auto weak = std::ranges::find_if(steps, takes_too_little); weak != steps.end();
       weak = std::ranges::find_if(steps, takes_too_little)) {
    steps.erase(weak);
  }
  std::size_t added = 0;
  for (const Trace& step : steps) {
    for (const Lock& lock : step.locks) {
      if (!lock.is_ordered() && contested(step, lock, steps)) {
        overlaps.gave_up = overlaps.gave_up || ++added > max_unordered_gates;
        if (added <= max_unordered_gates) {
          overlaps.gates.push_back(lock);
        }
      }
    }
  }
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

/// The tables in which two sessions each have a statement that writes several keys of unknown
/// value.
Tables tables_with_unread_keys(const std::vector<std::vector<Footprint>>& alone) {
  std::map<std::string, std::set<std::size_t>> writers;
  for (std::size_t session = 0; session < alone.size(); ++session) {
    for (const Footprint& step : alone[session]) {
      Tables once;
      for (const Lock& lock : step.locks) {
        if (lock.kind == Lock::Kind::unique_key && lock.id.empty() &&
            !once.insert(lock.table).second) {
          writers[lock.table].insert(session);
        }
      }
    }
  }
  Tables tables;
  for (const auto& [table, sessions] : writers) {
    if (sessions.size() > 1) {
      tables.insert(table);
    }
  }
  return tables;
}

}  // namespace

Overlaps find_overlaps(const Sessions& sessions, const std::vector<std::vector<Footprint>>& alone,
                       const Dependence& dependence) {
  std::vector<Trace> traces;
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    add_traces(session, sessions[session], alone[session], dependence, traces);
  }
  Overlaps overlaps;
  CycleFinder finder{traces, overlaps};
  for (const Trace& trace : traces) {
    finder.search_from(trace);
  }
  add_unordered_gates(alone, overlaps);
  add_late_check_gates(alone, overlaps);

  overlaps.unsearched = tables_with_unread_keys(alone);
  for (const Lock& lock : overlaps.gates) {
    if (lock.is_on_new_row()) {
      overlaps.unsearched.insert(lock.table);
    }
  }
  std::erase_if(overlaps.gates, std::mem_fn(&Lock::is_on_new_row));

  std::set<std::tuple<LockIdentity, int, std::string>> seen;
  std::erase_if(overlaps.gates, [&](const Lock& lock) {
    return !seen.emplace(lock.identity(), lock.mode, lock.id.empty() ? lock.row : "").second;
  });
  return overlaps;
}

}  // namespace unknot::tool
