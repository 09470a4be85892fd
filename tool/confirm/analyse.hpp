// From a recording to findings: propose cycles generously, and let the server judge.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "analysis/table_order.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

struct AnalysisOptions {
  std::string server{};
  /// See StageOptions.
  std::map<std::size_t, std::string> copies{};
  UnitOptions units{};
  /// For the replays. What is left by then stays unconfirmed.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};
  std::chrono::milliseconds shortest_idle = std::chrono::seconds{1};
  std::size_t most_parties = 4;
  std::optional<LockOrder> declared_order{};
  bool wants_races = false;
  bool wants_reproductions = false;
  std::function<void(const std::string&)> on_progress = [](const std::string& /*stage*/) {};
};

struct Analysis {
  RecordResult result{};
  std::map<std::string, Spec> reproductions{};  ///< by finding
  FittedOrder fitted_order{};
};

Analysis analyse(const Recording& recording, const AnalysisOptions& options);

}  // namespace unknot::tool
