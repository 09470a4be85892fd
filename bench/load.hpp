// A closed loop: each caller starts its next operation when its last one is answered.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

namespace unknot::bench {

using Clock = std::chrono::steady_clock;
using Random = std::mt19937_64;

/// Does some work, and returns when the operation that it has just completed was started.
using Step = std::function<Clock::time_point(Random&)>;

/// The step of a caller that waits for each operation.
Step blocking(std::function<void(Random&)> operation);

struct Speed {
  double per_second;
  double p99_ms;
  std::uint64_t completed;  ///< the warm-up included
};

/// Runs each step on a thread of its own, for a warm-up and then for `duration`.
Speed run_load(const std::vector<Step>& callers, std::chrono::milliseconds duration);

}  // namespace unknot::bench
