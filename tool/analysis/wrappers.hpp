// Many suites run each test inside a transaction, and roll it back. The application's own
// transactions are then savepoints, and its other statements would each commit by themselves.
#pragma once

#include "analysis/units.hpp"

namespace unknot::tool {

/// Some statements of one transaction, which make a unit of work.
struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;
  bool is_whole_test = false;
};

class Wrappers {
 public:
  /// With a `savepoint_depth` of 0, it is worked out for each transaction.
  Wrappers(const Recording& recording, std::size_t savepoint_depth);

  /// For an ordinary transaction, one stretch that starts at 0.
  [[nodiscard]] std::vector<Stretch> stretches_of(const RecordedTransaction& transaction) const;

 private:
  [[nodiscard]] std::vector<Stretch> split(const RecordedTransaction& transaction) const;

  std::size_t depth_;
  bool suite_rolls_back_ = false;
  bool suite_uses_savepoints_ = false;
};

}  // namespace unknot::tool
