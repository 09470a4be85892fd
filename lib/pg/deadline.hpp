#pragma once

#include <chrono>
#include <stop_token>

namespace unknot::pg {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline no_deadline = Deadline::max();

/// For the waits that a stop token cannot wake.
inline constexpr std::chrono::milliseconds stop_check_interval{20};

inline bool has_passed(Deadline deadline) {
  return deadline != no_deadline && Clock::now() >= deadline;
}

void sleep_unless_stopped(const std::stop_token& stop, Clock::duration time);

}  // namespace unknot::pg
