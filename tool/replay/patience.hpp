// When to stop waiting for a step. isolationtester gives each 10 ms before it asks whether it is
// blocked, and never gives up on one that is. Both matter only if something can still change.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "lab/stepper.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

/// A step that would keep isolationtester waiting.
struct ReplayStuck : Error {
  using Error::Error;
};

class Patience {
 public:
  /// `names` has one for each of the stepper's sessions.
  Patience(Stepper& stepper, const Spec& spec, std::vector<std::string> names,
           std::chrono::milliseconds limit);

  /// Waits for the session's next reply. False if it is blocked by another session.
  bool await_unless_blocked(std::size_t session, const std::string& what);
  /// Throws ReplayStuck if the reply can never come.
  void await(std::size_t session, const std::string& what);

 private:
  [[nodiscard]] bool can_change(const Stepper::WaitGraph& graph, std::size_t session) const;
  [[nodiscard]] bool is_hopeless(const Stepper::WaitGraph& graph, std::size_t session) const;
  bool reply_within(std::size_t session, std::chrono::microseconds time);
  void require_time_left(pg::Deadline start, const std::string& what) const;

  Stepper& stepper_;
  std::vector<std::string> names_;
  std::chrono::milliseconds limit_;
  std::vector<bool> may_time_out_;
};

}  // namespace unknot::tool
