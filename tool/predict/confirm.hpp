// Lets the server judge a cycle: its transactions go through `check`, in a state that they met.
#pragma once

#include <optional>

#include "check/check.hpp"
#include "predict/cycles.hpp"
#include "predict/key_order.hpp"
#include "predict/rewind.hpp"

namespace unknot::tool {

struct Trial {
  /// The party in whose starting state they all run.
  std::size_t host = 0;
  /// Whether the others are rewritten to work on its rows.
  bool transplants = false;
  /// Whether the database is first changed to let them run: see easing.hpp.
  bool eases = false;
};

/// The trials worth making, best first.
std::vector<Trial> trials_for(const Cycle& cycle);

struct TrialOptions {
  std::string server;
  const KeyOrders* key_orders;
  pg::Deadline deadline;
  bool wants_reproduction;
};

/// A deadlock, or `none` if the replay was faithful. Otherwise it throws Unreplayable.
CheckOutcome try_cycle(Rewind& rewind, const Cycle& cycle, Trial trial,
                       const TrialOptions& options);

}  // namespace unknot::tool
