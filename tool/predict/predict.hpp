// From a recording to findings: propose cycles generously, and let the server judge.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "predict/table_order.hpp"
#include "spec/spec.hpp"

namespace unknot::tool {

struct PredictOptions {
  std::string server{};
  /// For the replays. What is left by then stays unconfirmed.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};
  std::optional<LockOrder> declared_order{};
  bool wants_reproductions = false;
  std::function<void(const std::string&)> on_progress = [](const std::string& /*stage*/) {};
};

struct Prediction {
  RecordResult result{};
  std::map<std::string, Spec> reproductions{};  ///< by finding
  FittedOrder fitted_order{};
};

Prediction predict(const Recording& recording, const PredictOptions& options);

}  // namespace unknot::tool
