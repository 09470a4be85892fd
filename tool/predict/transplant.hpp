// Rewrites one transaction to work on another's rows. Its lowest row of a table becomes the other's
// lowest, and so on, so code that sorts its keys stays sorted.
#pragma once

#include <set>

#include "predict/trace.hpp"

namespace unknot::tool {

class Transplanter {
 public:
  explicit Transplanter(Naming naming) : naming_(naming) {}

  /// Offers its rows and advisory keys to later guests, and reserves the keys that it inserts.
  void add_host(const Specimen& host);
  /// The guest's statements, with the hosts' values in place of its own.
  [[nodiscard]] std::vector<std::string> rewritten(const Specimen& guest) const;
  /// Whether `after` holds, by `last_step`, each exclusive lock that `before` was to be moved to.
  /// Otherwise a guard that the two would share in real life may be missing.
  [[nodiscard]] bool took_hold(const Specimen& before, const Specimen& after,
                               std::size_t last_step) const;

 private:
  struct Target {
    std::string id;
    RowValues values;
  };
  using Rank = std::pair<std::string, std::size_t>;

  [[nodiscard]] std::map<LockPlace, Rank> ranks_of(const Specimen& specimen) const;

  Naming naming_;
  std::map<Rank, Target> targets_;
  std::set<LockIdentity> inserted_keys_;
  int hosts_ = 0;
};

}  // namespace unknot::tool
