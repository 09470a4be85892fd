// Walks the tree of orders on the server, one run per call. It prunes with two textbook devices
// (Godefroid, "Partial-Order Methods for the Verification of Concurrent Systems"): a step that is
// independent of all that the others have left is run at once, and a step already tried from a
// state sleeps until something that it depends on has run. Whenever a run shows a new dependence,
// the walk starts over.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "check/dependence.hpp"
#include "check/execution.hpp"

namespace unknot::tool {

class Search {
 public:
  Search(Workspace& workspace, const Cast& cast, Dependence& dependence, pg::Deadline deadline,
         bool prunes);

  /// Empty once every order has been covered. Throws OutOfTime.
  std::optional<Run> next_run();
  /// Whether some state was reached once, by a race between waiters, and never again.
  [[nodiscard]] bool lost_a_race() const { return lost_a_race_; }

 private:
  struct Node;
  struct Branch {
    std::size_t session = 0;
    /// By who is blocked afterwards. There are several only if waiters raced.
    std::map<std::vector<Action>, std::unique_ptr<Node>> outcomes{};
    int wasted_runs = 0;
    [[nodiscard]] bool is_done() const;
  };
  struct Node {
    std::set<std::size_t> asleep;
    std::vector<Branch> branches;
    bool is_done = false;
  };

  [[nodiscard]] std::unique_ptr<Node> expand(const Execution& execution,
                                             std::set<std::size_t> asleep) const;
  [[nodiscard]] std::set<std::size_t> still_asleep(const Execution& execution, const Node& node,
                                                   std::size_t chosen) const;
  [[nodiscard]] bool is_private(const Execution& execution, std::size_t session) const;
  [[nodiscard]] bool would_join_a_queue(const Execution& execution, std::size_t session) const;
  [[nodiscard]] bool wastes_the_gate(const Execution& execution, std::size_t session) const;
  void walk(Execution& execution, Node& node);

  Workspace& workspace_;
  const Sessions& sessions_;
  std::optional<std::size_t> gate_;
  Dependence& dependence_;
  pg::Deadline deadline_;
  bool prunes_;
  std::unique_ptr<Node> root_;
  bool lost_a_race_ = false;
};

}  // namespace unknot::tool
