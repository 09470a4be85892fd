// Searches one set of transactions for a deadlock: each alone, then in every order that matters,
// then with statements made to overlap.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/check.hpp"
#include "check/explain.hpp"

namespace unknot::tool {

struct SearchOutcome {
  std::optional<Finding> finding{};
  /// A sentence for each thing that was not searched.
  std::vector<std::string> gaps{};
  std::vector<OrderError> other_errors{};
  /// Steps that want rows and matched none, though that leaves no gap.
  std::vector<std::string> idle_steps{};
  std::size_t orders_run = 0;
};

/// With `with_copies`, each session also meets a copy of itself. Throws UsageError if one fails
/// even by itself.
SearchOutcome search_for_deadlock(Workspace& workspace, const Sessions& sessions, bool with_copies,
                                  const CheckOptions& options, pg::Deadline deadline);

}  // namespace unknot::tool
