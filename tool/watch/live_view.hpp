#pragma once

#include <chrono>

#include "monitor/probe.hpp"

namespace unknot::tool::watch {

struct ViewOptions {
  std::chrono::milliseconds interval;
  bool all_locks;
  bool fold;
  bool colour;
};

/// Until the user quits. Throws if the first snapshot fails.
void run_live_view(monitor::Probe& probe, const ViewOptions& options);

}  // namespace unknot::tool::watch
