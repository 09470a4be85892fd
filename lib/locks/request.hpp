// A request for locks, split into its statements and the reading of their results, so that several
// can share a round trip.
#pragma once

#include <span>
#include <vector>

#include <unknot/wait.hpp>

#include "transaction/state.hpp"

namespace unknot::detail {

class LockRequest {
 public:
  virtual ~LockRequest() = default;

  virtual void add_to(std::vector<Statement>& trip) = 0;
  /// Tells the observer and the validator what was granted.
  virtual void read(std::span<const Result> trip) = 0;
};

inline bool may_wait(Wait wait) {
  return wait.kind() == Wait::Kind::forever || wait.kind() == Wait::Kind::timeout;
}

}  // namespace unknot::detail
