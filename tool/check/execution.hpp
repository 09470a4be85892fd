// Runs steps one at a time on the server. After each, it lets every session run until it is idle or
// the server says that it is blocked.
#pragma once

#include <optional>
#include <vector>

#include "check/run.hpp"
#include "check/workspace.hpp"
#include "lab/tracker.hpp"

namespace unknot::tool {

struct OutOfTime {};

struct ExecutionOptions {
  pg::Deadline deadline = pg::no_deadline;
  Tables shared_tables{};
  bool reads_keys = false;
  /// For a session that runs alone: fires deferred triggers once before COMMIT, to see the table
  /// locks that they take.
  bool peeks = false;
  /// How long the server leaves a deadlock standing, if longer than usual.
  std::optional<std::chrono::milliseconds> deadlock_timeout{};
};

class Execution {
 public:
  /// Runs the sessions' setup. This and step() throw OutOfTime.
  Execution(Workspace& workspace, const Sessions& sessions, const ExecutionOptions& options);

  /// The action that the session would start next.
  [[nodiscard]] Action next(std::size_t session) const { return {session, started_[session]}; }
  /// The idle sessions that have a step left. None after a deadlock.
  [[nodiscard]] std::vector<std::size_t> ready() const;
  [[nodiscard]] std::vector<Action> blocked() const;

  [[nodiscard]] const Schedule& schedule() const { return run_.schedule; }

  void step(std::size_t session);
  Run finish();

 private:
  void act(std::size_t session);
  void peek(std::size_t session);
  bool goes_on(Action action, const std::vector<SteppedSession::Reply>& replies);
  void settle();
  bool collect_finished();
  void note_deadlock(const Run::Failure& failure);
  void note_caught_deadlock();

  Workspace& workspace_;
  const Sessions& sessions_;
  ExecutionOptions options_;
  Stepper& stepper_;
  Tracker tracker_;
  std::vector<std::size_t> started_;
  std::vector<bool> owes_commit_;  // for a statement that would have committed itself
  bool may_catch_errors_;
  Run run_;
};

/// Runs as much of the schedule as can be run.
Run run_schedule(Workspace& workspace, const Sessions& sessions, const Schedule& schedule,
                 const ExecutionOptions& options);

/// With all that can be seen of its steps. A deadlock counts among its failures.
Run run_alone(Workspace& workspace, const SpecSession& session, pg::Deadline deadline);

}  // namespace unknot::tool
