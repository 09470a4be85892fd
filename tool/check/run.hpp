// One order of steps, and what came of it. A session's actions are its setup (number 0) and then
// its steps.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lab/footprint.hpp"
#include "lab/keys.hpp"
#include "lab/server_locks.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

using Sessions = std::vector<SpecSession>;
/// Which session starts its next step, turn by turn.
using Schedule = std::vector<std::size_t>;

struct Action {
  std::size_t session = 0;
  std::size_t number = 0;

  auto operator<=>(const Action&) const = default;
};

inline const SqlBlock& block_of(const SpecSession& session, std::size_t action) {
  static const SqlBlock nothing;
  if (action == 0) {
    return session.setup ? *session.setup : nothing;
  }
  return session.steps.at(action - 1).block;
}

/// The sessions of one search.
struct Cast {
  Sessions sessions{};
  std::vector<std::vector<Footprint>> alone{};  ///< each session's footprints by itself
  /// Which of the user's sessions each is, or is a copy of. A gate comes last, and has no entry.
  std::vector<std::size_t> sources{};
  KeyClasses keys{};

  [[nodiscard]] bool has_gate() const { return sources.size() < sessions.size(); }
};

struct Run {
  struct Failure {
    Action action;
    Error::Fields error;
    std::size_t turns;  ///< how much of the schedule had started
  };

  Schedule schedule{};
  std::vector<std::vector<Footprint>> footprints{};  ///< by session and action
  std::vector<Action> waited{};
  std::vector<Failure> failures{};

  std::optional<Failure> deadlock{};
  bool deadlock_was_caught = false;
  std::vector<std::size_t> cycle{};
  /// pg_locks while the cycle stood, or else from before the step that closed it.
  ServerLocks locks_in_cycle{};
  bool cycle_was_seen = false;
};

}  // namespace unknot::tool
