// A snapshot as lines of text: each root blocker, and below it those who wait for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <unknot/lock_monitor.hpp>

#include "report/text.hpp"

namespace unknot::tool {

struct TreeLine {
  std::string text;  ///< not yet safe to print
  Tone tone = Tone::plain;
  /// Set on the first line of each session.
  std::optional<int> pid{};
};

/// A session with several blockers is shown once, under the one nearest to a root. With `fold`, a
/// crowd of waiters who block nobody is cut to its longest waiting.
std::vector<TreeLine> blocking_tree(const LockSnapshot& snapshot, bool fold);

}  // namespace unknot::tool
