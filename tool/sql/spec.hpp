// A spec in the format of PostgreSQL's isolationtester. `check` turns SQL files into one too.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace unknot::tool {

struct SqlBlock {
  std::string sql{};
  /// Where its first character is.
  std::string file{};
  std::size_t line = 0;

  [[nodiscard]] std::string origin() const {
    return file.empty() ? "" : file + ':' + std::to_string(line);
  }
};

struct SpecStep {
  std::string name{};
  SqlBlock block{};
};

struct SpecSession {
  std::string name{};
  std::optional<SqlBlock> setup{};
  std::vector<SpecStep> steps{};
  std::optional<SqlBlock> teardown{};
};

struct StepRef {
  std::size_t session = 0;
  std::size_t step = 0;

  auto operator<=>(const StepRef&) const = default;
};

/// What holds back the report that a step has finished.
struct Marker {
  enum class Kind { once, other_step, notices };  ///< (*), (step), (step notices N)

  Kind kind = Kind::once;
  StepRef step{};
  int notices = 0;
};

struct PermutationStep {
  StepRef step{};
  std::vector<Marker> markers{};
};

using Permutation = std::vector<PermutationStep>;

struct Spec {
  std::vector<SqlBlock> setup{};
  std::optional<SqlBlock> teardown{};
  std::vector<SpecSession> sessions{};
  std::vector<Permutation> permutations{};

  [[nodiscard]] const SpecStep& at(StepRef ref) const {
    return sessions.at(ref.session).steps.at(ref.step);
  }
};

}  // namespace unknot::tool
