#pragma once

#include <chrono>

namespace unknot::pg {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline no_deadline = Deadline::max();

inline bool has_passed(Deadline deadline) {
  return deadline != no_deadline && Clock::now() >= deadline;
}

}  // namespace unknot::pg
