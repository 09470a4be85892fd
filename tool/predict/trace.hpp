// A transaction as the sequence of its acquisitions, each on a numbered resource.
#pragma once

#include <map>
#include <vector>

#include "predict/specimen.hpp"

namespace unknot::tool {

/// Which rows of two transactions count as the same: those that are, or those of equal rank.
enum class Naming { as_seen, from_lowest, from_highest };

inline std::size_t rank_of(const KeyedLock& lock, Naming naming) {
  return naming == Naming::from_highest ? lock.from_highest : lock.from_lowest;
}

struct Acquisition {
  std::size_t resource = 0;
  detail::Modes modes{};
  LockPlace place{};
  std::size_t freed_in = 0;  ///< the step that lets it go
  bool can_wait = false;
  bool is_ordered = false;  ///< within its statement
};

struct LockTrace {
  const Specimen* specimen;
  std::vector<Acquisition> acquisitions;
};

class TraceMaker {
 public:
  explicit TraceMaker(Naming naming) : naming_(naming) {}

  /// Leaves out what the transaction already held. To go by rank, it must have been ranked.
  LockTrace trace_of(const Specimen& specimen);
  [[nodiscard]] std::size_t resources() const { return numbers_.size(); }

 private:
  /// What another transaction could meet this lock as, with only the resource and modes filled in.
  std::vector<Acquisition> acquisitions_of(const Lock& lock, const KeyedLock* keyed);

  Naming naming_;
  std::map<LockIdentity, std::size_t> numbers_;
};

}  // namespace unknot::tool
