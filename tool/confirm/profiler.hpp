// Runs one unit alone at some moment, and rolls it back, to learn the keys of what it locks.
#pragma once

#include "analysis/samples.hpp"
#include "confirm/stage.hpp"

namespace unknot::tool {

struct Profiled {
  Profile profile{};
  /// It turned out to empty or remake tables, inside a function.
  bool is_set_up = false;
  bool is_cut = false;  ///< it locked too many rows
};

/// Throws Unreplayable if it does not do there what it did in the recording.
Profiled profile_on(Stage& stage, const Sample& sample, const Workload& workload);

}  // namespace unknot::tool
