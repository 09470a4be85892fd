// Runs one permutation after another on the same connections, reporting each step at the moment at
// which isolationtester does.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "replay/patience.hpp"
#include "replay/replay.hpp"

namespace unknot::tool {

class PermutationRunner {
 public:
  PermutationRunner(const Spec& spec, const ReplayOptions& options);

  void run(const Permutation& permutation);

 private:
  enum class Wait { unless_blocked, to_the_end };

  struct Seat {
    PermutationRunner* runner;
    std::string name;
    int notices = 0;
    /// Sent, and not yet reported as over.
    const PermutationStep* step = nullptr;
    /// For each of its markers, the count of notices that releases it.
    std::vector<int> notices_due{};
  };

  void set_up();
  void tear_down();
  void abandon() noexcept;
  /// Returns the error, if there was one.
  std::optional<Error::Fields> run_block(std::size_t session, const SqlBlock& block,
                                         const std::string& what);

  void take_step(const PermutationStep& step);
  void free_session(std::size_t session);
  void report_waiters(Wait wait);
  bool is_over(std::size_t session, Wait wait);
  [[nodiscard]] bool is_held_back(const Seat& seat) const;
  void report(std::size_t session, const std::string& headline);
  void report_notifications(std::size_t session);

  [[nodiscard]] std::string describe(std::size_t session) const;
  [[nodiscard]] std::size_t control() const { return spec_.sessions.size(); }
  [[nodiscard]] int all_notices() const;

  const Spec& spec_;
  const ReplayOptions& options_;
  std::deque<Seat> seats_;  // libpq keeps pointers to them
  Stepper stepper_;         // its last session runs the setup and the teardown
  Patience patience_;
  std::vector<std::size_t> waiters_;
  bool is_abandoned_ = false;
};

}  // namespace unknot::tool
