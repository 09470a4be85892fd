#include "predict/trace.hpp"

#include <algorithm>
#include <limits>

#include "footprint/ranks.hpp"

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

LockTrace TraceMaker::trace_of(const Specimen& specimen) {
  const Statements& statements = specimen.sample->script.statements;
  const std::vector<std::size_t> undone_in = undoing_steps(statements);
  const RowRanks ranks{specimen.steps};
  const bool by_rank = naming_ != Naming::as_seen;
  std::vector<Acquisition> taken;
  std::multimap<std::size_t, std::size_t> places;  // in `taken`, by resource

  for (std::size_t step = 0; step < specimen.steps.size(); ++step) {
    for (std::size_t index = 0; index < specimen.steps[step].locks.size(); ++index) {
      const Lock& lock = specimen.at({step, index});
      if (lock.kind == Lock::Kind::unique_key && (by_rank || lock.id.empty())) {
        continue;
      }
      LockIdentity identity = lock.identity();
      if (by_rank) {
        std::get<2>(identity) = std::to_string(
            naming_ == Naming::from_lowest ? ranks.from_lowest(lock) : ranks.from_highest(lock));
      }
      const bool is_advisory = lock.kind == Lock::Kind::advisory;
      // Different advisory keys may stand for the same guard, but are no sign of disorder.
      const Acquisition next{
          numbers_.try_emplace(identity, numbers_.size()).first->second,
          lock.modes(),
          {step, index},
          is_advisory ? step_that_frees(specimen, lock, step) : undone_in.at(step),
          step_can_wait_for(statements, step, lock) && !(by_rank && is_advisory),
          lock.is_ordered()};
      const auto [first, last] = places.equal_range(next.resource);
      const bool is_held = std::any_of(first, last, [&](const auto& place) {
        return taken[place.second].freed_in > step && taken[place.second].modes.covers(next.modes);
      });
      if (!is_held) {
        places.emplace(next.resource, taken.size());
        taken.push_back(next);
      }
    }
  }
  return {&specimen, std::move(taken)};
}

}  // namespace unknot::tool
