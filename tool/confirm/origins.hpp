// The databases from which a stage is copied: how each recorded one began, and how it was once a
// long set-up had run. A suite that restores the same dump for each test then costs one restore.
#pragma once

#include <map>

#include "analysis/units.hpp"
#include "server/scratch_database.hpp"

namespace unknot::tool {

class Origins {
 public:
  struct Origin {
    std::string name;
    std::size_t next_transaction = 0;  ///< the first that has not run in it
  };

  /// `copies` are databases on that server that hold the starting states, by number.
  Origins(const Workload& workload, std::string server, std::map<std::size_t, std::string> copies);

  /// The latest that is not past the moment. Throws Unreplayable.
  Origin before(const Moment& moment);
  /// Whether a long set-up ends just before this transaction, and has no copy yet.
  [[nodiscard]] bool wants_copy(const Moment& moment) const;
  /// Nobody may be connected to the database.
  void keep_copy(const Moment& moment, const ScratchDatabase& database);

 private:
  struct SetUp {
    std::size_t end = 0;
    std::size_t length = 0;
    std::size_t hash = 0;  // of its statements
  };

  std::string start_of(std::size_t database);

  const Recording& recording_;
  std::string server_;
  std::map<std::size_t, std::string> copies_;
  std::map<std::size_t, ScratchDatabase> restored_;      // from the dumps
  std::vector<SetUp> set_ups_;                           // by database
  std::map<std::size_t, ScratchDatabase> after_set_up_;  // by hash
};

}  // namespace unknot::tool
