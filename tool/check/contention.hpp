// Which steps can be under way at the same moment, each partway through locks that another wants.
#pragma once

#include <map>
#include <vector>

#include "check/run.hpp"

namespace unknot::tool {

/// A step as it ran alone.
class SoloStep {
 public:
  SoloStep(Action action, const std::vector<Footprint>& session);

  [[nodiscard]] Action action() const { return action_; }
  [[nodiscard]] const Footprint& footprint() const { return *footprint_; }
  /// False within one session, and where locks from their earlier steps keep them apart.
  [[nodiscard]] bool can_overlap(const SoloStep& other) const;
  /// Whether one of its own locks and `lock` can make one of the two steps wait. A key that could
  /// not be read may be any key of its table.
  [[nodiscard]] bool contends_for(const Lock& lock) const;

 private:
  Action action_;
  const Footprint* footprint_;
  std::map<LockIdentity, detail::Modes> held_before_;
  std::multimap<LockIdentity, const Lock*> own_;
  std::map<std::string, const Lock*> any_key_;     // by table; one that it holds, if it can be
  std::map<std::string, const Lock*> unread_key_;  // likewise
};

/// `alone` has each session's footprints from running by itself, and must outlive the result.
std::vector<SoloStep> solo_steps(const std::vector<std::vector<Footprint>>& alone);

/// A step, and those of its locks that other such steps contend for.
struct Contender {
  Action action;
  std::vector<Lock> locks;
};

/// The steps that contend for two things or more with others that do so too. Only among them can a
/// deadlock need statements to overlap.
std::vector<Contender> contenders(const std::vector<std::vector<Footprint>>& alone);

}  // namespace unknot::tool
