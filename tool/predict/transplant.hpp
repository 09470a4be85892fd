// Rewrites one transaction to work on another's rows. Its lowest row of a table becomes the other's
// lowest, and so on, so code that sorts its keys stays sorted. All specimens must be ranked.
#pragma once

#include <set>

#include "predict/trace.hpp"

namespace unknot::tool {

class Transplanter {
 public:
  explicit Transplanter(Naming naming) : naming_(naming) {}

  /// Offers its keys to later guests, but for those that it inserts and the rows that are its own.
  void add_host(const Specimen& host);
  /// The guest's statements, with the hosts' values in place of its own.
  [[nodiscard]] std::vector<std::string> rewritten(const Specimen& guest) const;
  /// Whether `after` holds, by `last_step`, each exclusive lock that `before` was to be moved to.
  /// Otherwise a guard that the two would share in real life may be missing.
  [[nodiscard]] bool took_hold(const Specimen& before, const Specimen& after,
                               std::size_t last_step) const;

 private:
  /// Null if no host has a key of that rank.
  [[nodiscard]] const KeyedLock* target_of(const KeyedLock& lock) const;

  Naming naming_;
  std::map<std::pair<std::string, std::size_t>, KeyedLock> targets_;  // by family and rank
  std::set<LockIdentity> locked_;
  int hosts_ = 0;
};

}  // namespace unknot::tool
