// What `unknot check` found.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "model/race.hpp"

namespace unknot::tool {

/// An error that only some orders raise.
struct OrderError {
  std::string sqlstate{};
  std::string message{};
  std::string session{};
  std::string step{};
  std::string origin{};
  std::vector<std::string> order{};  ///< step names, up to the failure
};

struct CheckResult {
  enum class Verdict { deadlock, none, incomplete };

  Verdict verdict = Verdict::incomplete;
  std::optional<DeadlockCase> deadlock{};
  std::optional<std::vector<Race>> races{};  ///< if they were looked for. The surest first
  /// One sentence on what was searched.
  std::string coverage{};
  /// For `incomplete`: a sentence for each thing that was not searched, and why.
  std::vector<std::string> gaps{};
  std::vector<OrderError> other_errors{};
  std::size_t orders_run = 0;

  [[nodiscard]] bool has_confirmed_race() const {
    return races && !races->empty() && races->front().confidence == Confidence::confirmed;
  }
};

}  // namespace unknot::tool
