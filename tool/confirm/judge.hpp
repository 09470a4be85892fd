// Tries the candidates of all causes, in one pass through the recording.
#pragma once

#include "confirm/proof.hpp"

namespace unknot::tool {

struct Judgement {
  /// Empty if faithful replays refuted every candidate.
  std::optional<RecordFinding> finding{};
  std::optional<Spec> reproduction{};
};

struct JudgeOptions {
  bool wants_reproductions = false;
  std::function<void(const std::string&)> on_progress{};
};

/// One for each cause. If the time runs out, that is added to `gaps`.
std::vector<Judgement> judge(Stage& stage, const Causes& causes, const Workload& workload,
                             const JudgeOptions& options, std::set<Gap>& gaps);

/// For a cause that could not be put to the server. `why` completes "because".
RecordFinding untried_finding(const Cause& cause, const Candidate& candidate,
                              const Workload& workload, const std::string& why);

}  // namespace unknot::tool
