// What to do about a deadlock, as plain data.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace unknot::tool {

/// A change to a transaction's SQL. Steps are indices into the deadlock's timeline.
struct Edit {
  enum class Kind { insert_before, replace, move_before };

  Kind kind = Kind::insert_before;
  std::size_t step = 0;
  std::string sql{};       ///< to insert, or to put in the step's place
  std::size_t before = 0;  ///< where a moved step goes
  /// The step commits by itself, so it and the inserted SQL need BEGIN and COMMIT round them.
  bool adds_transaction = false;

  bool operator==(const Edit&) const = default;
};

struct Advice {
  /// From worst to best.
  enum class Trial {
    not_tried,
    inconclusive,   ///< the search of the edited transactions found nothing, but was incomplete
    fixes_its_own,  ///< it cleared those in this deadlock, but not the others
    fixes,          ///< a complete search of all of them found no deadlock
  };

  std::string text{};
  std::vector<Edit> edits{};
  /// SQL that shows the idea, where it takes more than an edit.
  std::string example{};
  Trial trial = Trial::not_tried;
  std::size_t orders_run = 0;
  std::set<std::string> errors_left{};  ///< SQLSTATEs that some of those orders raise
};

}  // namespace unknot::tool
