#include "check/search.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

constexpr int max_wasted_runs = 40;

}  // namespace

bool Search::Branch::is_done() const {
  const auto is_explored = [](const auto& outcome) { return outcome.second->is_done; };
  return wasted_runs > max_wasted_runs ||
         (!outcomes.empty() && std::ranges::all_of(outcomes, is_explored));
}

Search::Search(Workspace& workspace, const Cast& cast, Dependence& dependence,
               pg::Deadline deadline, bool prunes)
    : workspace_(workspace),
      sessions_(cast.sessions),
      gate_(cast.has_gate() ? std::optional{cast.sources.size()} : std::nullopt),
      dependence_(dependence),
      deadline_(deadline),
      prunes_(prunes) {
  dependence_.update();
}

std::optional<Run> Search::next_run() {
  if (root_ && root_->is_done) {
    return std::nullopt;
  }
  Execution execution{
      workspace_, sessions_, {.deadline = deadline_, .shared_tables = dependence_.shared_tables()}};
  if (!root_) {
    root_ = expand(execution, {});
  }
  walk(execution, *root_);

  Run run = execution.finish();
  for (std::size_t session = 0; session < sessions_.size() && !run.deadlock; ++session) {
    dependence_.learn(session, run.footprints[session]);
  }
  if (dependence_.update() && prunes_) {
    root_.reset();
    lost_a_race_ = false;
  }
  return run;
}

void Search::walk(Execution& execution, Node& node) {
  const auto branch = std::ranges::find_if_not(node.branches, &Branch::is_done);
  if (branch != node.branches.end() && !execution.ready().empty()) {
    auto asleep =
        prunes_ ? still_asleep(execution, node, branch->session) : std::set<std::size_t>{};
    execution.step(branch->session);
    const bool has_ended = execution.ready().empty();
    std::unique_ptr<Node>& child =
        branch->outcomes[has_ended ? std::vector<Action>(1) : execution.blocked()];
    if (!child) {
      child = expand(execution, std::move(asleep));
    } else if (child->is_done && ++branch->wasted_runs > max_wasted_runs) {
      lost_a_race_ = true;
    }
    walk(execution, *child);
  }
  node.is_done = std::ranges::all_of(node.branches, &Branch::is_done);
  if (node.is_done) {
    node.branches.clear();
  }
}

std::unique_ptr<Search::Node> Search::expand(const Execution& execution,
                                             std::set<std::size_t> asleep) const {
  std::vector<std::size_t> choices = execution.ready();
  if (prunes_) {
    const auto alone = std::ranges::find_if(
        choices, [&](std::size_t session) { return is_private(execution, session); });
    if (alone != choices.end()) {
      choices = {*alone};
    }
    std::erase_if(choices, [&](std::size_t session) {
      return asleep.contains(session) || would_join_a_queue(execution, session) ||
             wastes_the_gate(execution, session);
    });
  }
  // Taking turns, and holding on to locks, meets deadlocks soonest.
  std::ranges::stable_sort(choices, {}, [&](std::size_t session) {
    return std::pair{dependence_.releases(execution.next(session)), execution.next(session).number};
  });

  auto node = std::make_unique<Node>();
  node->asleep = std::move(asleep);
  for (const std::size_t session : choices) {
    node->branches.push_back({.session = session});
  }
  return node;
}

std::set<std::size_t> Search::still_asleep(const Execution& execution, const Node& node,
                                           std::size_t chosen) const {
  std::set<std::size_t> asleep = node.asleep;
  for (auto earlier = node.branches.begin(); earlier->session != chosen; ++earlier) {
    asleep.insert(earlier->session);
  }
  // A step that frees locks also runs whatever was waiting for them.
  const std::vector<Action> blocked = execution.blocked();
  const auto wakes_rival_of = [&](Action one, Action other) {
    return dependence_.releases(one) && std::ranges::any_of(blocked, [&](Action woken) {
             return dependence_.between(woken, other);
           });
  };
  const Action taken = execution.next(chosen);
  std::erase_if(asleep, [&](std::size_t session) {
    const Action postponed = execution.next(session);
    return session == gate_ || dependence_.between(taken, postponed) ||
           wakes_rival_of(taken, postponed) || wakes_rival_of(postponed, taken);
  });
  return asleep;
}

bool Search::is_private(const Execution& execution, std::size_t session) const {
  std::vector<Action> remaining = execution.blocked();
  for (std::size_t other = 0; other < sessions_.size(); ++other) {
    for (Action action = execution.next(other);
         other != session && action.number <= sessions_[other].steps.size(); ++action.number) {
      remaining.push_back(action);
    }
  }
  const Action step = execution.next(session);
  return std::ranges::none_of(remaining,
                              [&](Action action) { return dependence_.between(step, action); });
}

bool Search::would_join_a_queue(const Execution& execution, std::size_t session) const {
  const auto& row = dependence_.lone_row(execution.next(session));
  return row && std::ranges::any_of(execution.blocked(), [&](Action waiter) {
           return dependence_.lone_row(waiter) == row;
         });
}

/// A gate might as well shut just before the first step that it stalls. Orders in which it stalls
/// none have been searched without it.
bool Search::wastes_the_gate(const Execution& execution, std::size_t session) const {
  const Action opening{gate_.value_or(0), 2};
  if (!gate_ || execution.next(*gate_) != opening) {
    return false;
  }
  const std::vector<Action> blocked = execution.blocked();
  if (!blocked.empty()) {
    return blocked.back().session == gate_;
  }
  return session == gate_ || execution.schedule().back() != gate_ ||
         !dependence_.between({*gate_, 1}, execution.next(session));
}

}  // namespace unknot::tool
