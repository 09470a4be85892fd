// Which actions of different sessions can affect each other, going by all that each has been seen
// to do. Swapping two neighbours that cannot changes nothing. docs/check.md has the argument.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "check/run.hpp"

namespace unknot::tool {

/// Whether it may run above READ COMMITTED.
bool keeps_snapshot(const SpecSession& session, const std::string& default_isolation);

class Dependence {
 public:
  Dependence(const Sessions& sessions, const std::string& default_isolation);

  /// `steps` are one session's, from its setup on.
  void learn(std::size_t session, const std::vector<Footprint>& steps);
  /// Works out the relation again. Returns whether that changed it.
  bool update();

  [[nodiscard]] bool between(Action first, Action second) const;
  [[nodiscard]] bool releases(Action action) const { return known(action).own.releases; }
  /// The row, if that is all that the action or its session before it has ever contended for, and
  /// in a mode that excludes itself. Such a waiter holds nothing, so it is in no cycle.
  [[nodiscard]] const std::optional<std::pair<LockIdentity, int>>& lone_row(Action action) const {
    return known(action).lone_row;
  }
  /// The different sequences of locks that the action has been seen to take.
  [[nodiscard]] const std::vector<std::vector<Lock>>& variants(Action action) const {
    return known(action).variants;
  }
  /// Those that more than one session has touched.
  [[nodiscard]] Tables shared_tables() const;

 private:
  struct Reach {
    std::map<LockIdentity, detail::Modes> locks;
    Tables read;
    Tables written;
    Tables keyed;
    bool releases = false;
    bool commits = false;
    bool opaque = false;

    void add(const Reach& other);
    [[nodiscard]] bool contends_with(const Reach& other) const;
  };
  struct Known {
    Reach own;
    Reach so_far;    // with the session's earlier actions
    Reach freeable;  // what it frees or publishes, if it frees or publishes anything
    std::set<LockIdentity> freed;
    bool may_leave_open = false;  // its transaction
    std::vector<std::vector<Lock>> variants;
    std::optional<std::pair<LockIdentity, int>> lone_row;
  };

  [[nodiscard]] const Known& known(Action action) const {
    return known_.at(action.session).at(action.number);
  }
  void accumulate(std::size_t session);
  [[nodiscard]] bool affects(const Known& first, const Known& second) const;
  [[nodiscard]] std::optional<std::pair<LockIdentity, int>> find_lone_row(Action action) const;

  std::vector<std::vector<Known>> known_;
  std::vector<bool> keeps_snapshot_;
  bool any_serializable_ = false;
  std::set<std::pair<Action, Action>> dependent_;
};

}  // namespace unknot::tool
