// Chooses the units to replay. A unit is chosen if it shows something that too few before it did,
// such as two statements next to each other or keys that go down. So their number grows with the
// variety of the code, and not with the length of the recording.
#pragma once

#include "analysis/units.hpp"

namespace unknot::tool {

struct Sample {
  const Unit* unit = nullptr;
  /// Its own, or an earlier one: before the commit that may have left it less to lock.
  Moment moment{};
};

/// In the order of their moments. Of set-up there is one for each template.
std::vector<Sample> choose_samples(const Workload& workload);

}  // namespace unknot::tool
