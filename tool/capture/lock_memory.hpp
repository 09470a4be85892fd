// Reading pg_locks is most of what recording costs. A plain statement takes the same table locks
// each time, so one connection's answers are remembered: by what it held before, and the statement.
#pragma once

#include <map>
#include <set>

#include "capture/observation.hpp"
#include "capture/table_numbers.hpp"

namespace unknot::tool {

class LockMemory {
 public:
  using Held = std::shared_ptr<const HeldLocks>;

  /// Whether a statement can do no more than its own text shows.
  static bool is_plain(const SqlForm& form, const TableNumbers& tables);

  /// What the connection holds after these plain statements. Null if the server has to be asked.
  Held recall(const Observation& seen);
  /// The server's answer. It is kept for next time if the statements were plain.
  Held learn(const Observation& seen, HeldLocks held, bool are_plain);
  /// After a change of schema or of the search path.
  void forget() { after_.clear(); }

 private:
  using Key = std::pair<const HeldLocks*, std::vector<std::pair<const SqlForm*, bool>>>;

  [[nodiscard]] Key key_of(const Observation& seen) const;

  Held nothing_ = std::make_shared<HeldLocks>();
  Held now_ = nothing_;
  std::map<HeldLocks, Held> states_{{HeldLocks{}, nothing_}};
  std::map<Key, Held> after_;
};

}  // namespace unknot::tool
