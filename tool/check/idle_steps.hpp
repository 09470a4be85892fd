// A statement that matches no row locks none, so a search on the wrong data finds nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "check/run.hpp"
#include "check/workspace.hpp"

namespace unknot::tool {

class IdleSteps {
 public:
  /// Call it for each session of each run. A copy counts as its original.
  void learn(std::size_t session, const std::vector<Footprint>& steps);

  struct Verdict {
    /// A sentence for each table of which some transaction wants rows and never gets any.
    std::vector<std::string> gaps;
    /// The other steps that want rows and matched none in any order.
    std::vector<std::string> steps;
  };
  [[nodiscard]] Verdict judge(Workspace& workspace, const Cast& cast) const;

 private:
  [[nodiscard]] bool ever_reaches(std::size_t session, const Tables& tables) const;

  std::map<Action, Tables> reached_;  // where it locked, wrote or offered a row
};

}  // namespace unknot::tool
