// A cycle as a picture: one box for each party, and an arrow to the party that it waits for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

std::string cycle_as_svg(const DeadlockCase& found);

/// Quoted, so that it stays text.
std::string dot_string(std::string_view text);

struct TitledDeadlock {
  std::string title;
  const DeadlockCase* found;
};
/// One graph, with a cluster for each cycle.
std::string cycles_as_dot(std::string_view title, const std::vector<TitledDeadlock>& cycles);

}  // namespace unknot::tool
