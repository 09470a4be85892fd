#include "predict/trace.hpp"

#include <algorithm>
#include <limits>

namespace unknot::tool {
namespace {

constexpr std::size_t never_freed = std::numeric_limits<std::size_t>::max();

/// For each step, the ROLLBACK TO that undoes it.
std::vector<std::size_t> undoing_steps(const Statements& statements) {
  std::vector<std::size_t> undone_in(statements.size() + 1, never_freed);
  std::vector<std::pair<std::string, std::size_t>> savepoints;
  for (std::size_t step = 0; step < statements.size(); ++step) {
    const SqlShape& shape = *statements[step]->shape;
    const auto named =
        std::ranges::find_if(savepoints.rbegin(), savepoints.rend(),
                             [&](const auto& one) { return one.first == shape.savepoint; });
    if (shape.kind == SqlShape::Kind::savepoint) {
      savepoints.emplace_back(shape.savepoint, step);
    } else if (named != savepoints.rend() && shape.kind == SqlShape::Kind::release) {
      savepoints.erase(std::prev(named.base()), savepoints.end());
    } else if (named != savepoints.rend()) {
      for (std::size_t undone = std::exchange(named->second, step); undone < step; ++undone) {
        undone_in[undone] = std::min(undone_in[undone], step);
      }
      savepoints.erase(named.base(), savepoints.end());
    }
  }
  return undone_in;
}

/// An advisory lock may outlast a savepoint or be unlocked early, and pg_locks has shown which.
std::size_t step_that_frees(const Specimen& specimen, const Lock& lock, std::size_t taken_in) {
  for (std::size_t step = taken_in; step + 1 < specimen.steps.size(); ++step) {
    if (std::ranges::count(specimen.steps[step].freed, lock.identity()) > 0) {
      return step;
    }
  }
  return never_freed;
}

bool step_can_wait_for(const Statements& statements, std::size_t step, const Lock& lock) {
  if (step >= statements.size()) {
    return true;
  }
  // NOWAIT and SKIP LOCKED after a SELECT cover its rows, not its tables.
  const StatementWords& words = statements[step]->shape->words;
  return !words.never_waits() || (lock.kind == Lock::Kind::table && !words.starts({"lock"})) ||
         lock.kind == Lock::Kind::unique_key ||
         (lock.kind == Lock::Kind::row && !words.mentions(lock.table));
}

}  // namespace

std::vector<Acquisition> TraceMaker::acquisitions_of(const Lock& lock, const KeyedLock* keyed) {
  std::vector<Acquisition> all;
  const auto add = [&](const LockIdentity& identity, detail::Modes modes, bool can_wait) {
    const std::size_t resource = numbers_.try_emplace(identity, numbers_.size()).first->second;
    all.push_back({.resource = resource, .modes = modes, .can_wait = can_wait});
  };
  const bool by_rank = naming_ != Naming::as_seen;
  if (!lock.is_ordered() || (!by_rank && !lock.id.empty())) {
    add(lock.identity(), lock.modes(), true);
  }
  if (by_rank && keyed != nullptr) {
    const std::string rank = std::to_string(rank_of(*keyed, naming_));
    // Different advisory keys may stand for the same guard, but are no sign of disorder.
    add({Lock::Kind::other, keyed->family, rank, ""}, keyed->modes, lock.is_ordered());
    if (!keyed->recipe.empty()) {
      add({Lock::Kind::other, keyed->recipe, rank, ""}, keyed->modes, true);
    }
  }
  return all;
}

LockTrace TraceMaker::trace_of(const Specimen& specimen) {
  const Statements& statements = specimen.sample->script.statements;
  const std::vector<std::size_t> undone_in = undoing_steps(statements);
  std::vector<Acquisition> taken;
  std::multimap<std::size_t, std::size_t> places;  // in `taken`, by resource
  const auto take_unless_held = [&](const Acquisition& next) {
    const auto [first, last] = places.equal_range(next.resource);
    const bool is_held = std::any_of(first, last, [&](const auto& place) {
      const Acquisition& earlier = taken[place.second];
      return earlier.freed_in > next.place.step && earlier.modes.covers(next.modes);
    });
    if (!is_held) {
      places.emplace(next.resource, taken.size());
      taken.push_back(next);
    }
  };

  auto next_keyed = specimen.keyed.begin();
  for (std::size_t step = 0; step < specimen.steps.size(); ++step) {
    for (std::size_t index = 0; index < specimen.steps[step].locks.size(); ++index) {
      const LockPlace here{step, index};
      const Lock& lock = specimen.at(here);
      const bool is_keyed = next_keyed != specimen.keyed.end() && next_keyed->place == here;
      for (Acquisition next : acquisitions_of(lock, is_keyed ? &*next_keyed++ : nullptr)) {
        next.place = here;
        next.freed_in = lock.kind == Lock::Kind::advisory ? step_that_frees(specimen, lock, step)
                                                          : undone_in.at(step);
        next.can_wait = next.can_wait && step_can_wait_for(statements, step, lock);
        next.is_ordered = lock.is_ordered();
        take_unless_held(next);
      }
    }
  }
  return {&specimen, std::move(taken)};
}

}  // namespace unknot::tool
