// A transaction as the sequence of its acquisitions, each on a numbered resource.
#pragma once

#include <map>
#include <vector>

#include "predict/specimen.hpp"

namespace unknot::tool {

/// Which rows of two transactions count as the same: those that are, or those of equal rank.
enum class Naming { as_seen, from_lowest, from_highest };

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

  /// Leaves out what the transaction already held.
  LockTrace trace_of(const Specimen& specimen);
  [[nodiscard]] std::size_t resources() const { return numbers_.size(); }

 private:
  Naming naming_;
  std::map<LockIdentity, std::size_t> numbers_;
};

}  // namespace unknot::tool
