// Finds where statements could deadlock with each other halfway through, which no order of whole
// steps shows.
//
// The cure is a gate: a further transaction that holds one of the contested locks. One statement
// queues for it; the other takes its own first lock and queues behind. When the gate lets go, the
// first gets the lock and then needs the other's.
#pragma once

#include <vector>

#include "check/dependence.hpp"
#include "check/run.hpp"

namespace unknot::tool {

struct Overlaps {
  /// The locks to put a gate before, likeliest first.
  std::vector<Lock> gates{};
  /// Steps whose own lock orders, each run alone, make a cycle. A gate must be able to force it.
  std::vector<Action> certain{};
  /// Where statements may overlap on keys or new rows that no gate can be made for.
  Tables unsearched{};
  bool gave_up = false;
};

/// `alone` has each session's footprints from running by itself.
Overlaps find_overlaps(const Sessions& sessions, const std::vector<std::vector<Footprint>>& alone,
                       const Dependence& dependence);

}  // namespace unknot::tool
