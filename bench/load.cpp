#include "load.hpp"

#include <algorithm>
#include <future>
#include <stdexcept>

namespace unknot::bench {
namespace {

struct Tally {
  std::vector<Clock::duration> latencies;
  std::uint64_t completed = 0;
};

Tally run_caller(const Step& step, std::uint64_t seed, Clock::time_point from,
                 Clock::time_point until) {
  Random random{seed};
  Tally tally;
  for (;;) {
    const Clock::time_point started = step(random);
    const Clock::time_point now = Clock::now();
    ++tally.completed;
    if (now >= until) {
      return tally;
    }
    if (now >= from) {
      tally.latencies.push_back(now - started);
    }
  }
}

}  // namespace

Step blocking(std::function<void(Random&)> operation) {
  return [operation = std::move(operation)](Random& random) {
    const Clock::time_point started = Clock::now();
    operation(random);
    return started;
  };
}

Speed run_load(const std::vector<Step>& callers, std::chrono::milliseconds duration) {
  constexpr std::chrono::milliseconds warm_up{150};
  const Clock::time_point from = Clock::now() + warm_up;
  std::vector<std::future<Tally>> running;
  running.reserve(callers.size());
  for (const Step& step : callers) {
    running.push_back(std::async(std::launch::async, run_caller, std::cref(step), running.size(),
                                 from, from + duration));
  }

  Tally all;
  for (auto& caller : running) {
    const Tally tally = caller.get();
    all.latencies.insert(all.latencies.end(), tally.latencies.begin(), tally.latencies.end());
    all.completed += tally.completed;
  }
  if (all.latencies.empty()) {
    throw std::runtime_error{"no operation finished within the round"};
  }
  std::ranges::sort(all.latencies);
  const Clock::duration p99 = all.latencies[all.latencies.size() * 99 / 100];
  return {.per_second = static_cast<double>(all.latencies.size()) /
                        std::chrono::duration<double>{duration}.count(),
          .p99_ms = std::chrono::duration<double, std::milli>{p99}.count(),
          .completed = all.completed};
}

}  // namespace unknot::bench
