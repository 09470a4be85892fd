#include "check/contention.hpp"

#include <algorithm>
#include <set>

namespace unknot::tool {
namespace {

bool is_unread_key(const Lock& lock) {
  return lock.kind == Lock::Kind::unique_key && lock.id.empty();
}

void keep_holding_key(std::map<std::string, const Lock*>& by_table, const Lock& key) {
  const Lock*& kept = by_table[key.table];
  kept = kept == nullptr || kept->is_passing ? &key : kept;
}

/// The keys of one row are taken in the same order by everyone, so they count as one thing.
std::size_t count_things(const std::vector<Lock>& locks) {
  std::set<std::tuple<LockIdentity, LockMode, std::size_t, std::int64_t>> things;
  for (const Lock& lock : locks) {
    if (lock.kind == Lock::Kind::unique_key) {
      const Lock of_row{.kind = lock.kind, .table = lock.table};
      things.emplace(of_row.identity(), LockMode{}, lock.ordinal, lock.position);
    } else {
      things.emplace(lock.identity(), lock.mode, 0, 0);
    }
  }
  return things.size();
}

}  // namespace

SoloStep::SoloStep(Action action, const std::vector<Footprint>& session)
    : action_(action), footprint_(&session.at(action.number)) {
  for (std::size_t earlier = 0; earlier < action.number; ++earlier) {
    const Footprint& step = session[earlier];
    for (const Lock& lock : step.locks) {
      if (!lock.is_on_new_row() && !lock.is_passing && !is_unread_key(lock)) {
        held_before_[lock.identity()] = held_before_[lock.identity()] | lock.modes();
      }
    }
    // Only a session's advisory lock is sure to outlast a step that frees something.
    std::erase_if(held_before_, [&](const auto& held) {
      return std::get<Lock::Kind>(held.first) == Lock::Kind::advisory && !step.hides_locks
                 ? std::ranges::count(step.freed, held.first) > 0
                 : step.releases || step.hides_locks;
    });
  }
  for (const Lock& lock : footprint_->locks) {
    own_.emplace(lock.identity(), &lock);
    if (lock.kind == Lock::Kind::unique_key) {
      keep_holding_key(any_key_, lock);
    }
    if (is_unread_key(lock)) {
      keep_holding_key(unread_key_, lock);
    }
  }
}

bool SoloStep::can_overlap(const SoloStep& other) const {
  return action_.session != other.action_.session &&
         std::ranges::none_of(held_before_, [&](const auto& held) {
           const auto theirs = other.held_before_.find(held.first);
           return theirs != other.held_before_.end() && held.second.conflicts_with(theirs->second);
         });
}

bool SoloStep::contends_for(const Lock& lock) const {
  const auto one_holds = [&](const Lock* own) { return !own->is_passing || !lock.is_passing; };
  if (lock.kind == Lock::Kind::unique_key) {
    const auto& candidates = lock.id.empty() ? any_key_ : unread_key_;
    const auto key = candidates.find(lock.table);
    if (key != candidates.end() && one_holds(key->second) &&
        (lock.index.empty() || key->second->index.empty() || lock.id.empty())) {
      return true;
    }
  }
  const auto [first, end] = own_.equal_range(lock.identity());
  return !lock.is_on_new_row() && std::any_of(first, end, [&](const auto& own) {
    return own.second->conflicts_with(lock) && one_holds(own.second);
  });
}

std::vector<SoloStep> solo_steps(const std::vector<std::vector<Footprint>>& alone) {
  std::vector<SoloStep> steps;
  for (std::size_t session = 0; session < alone.size(); ++session) {
    for (std::size_t number = 0; number < alone[session].size(); ++number) {
      steps.emplace_back(Action{session, number}, alone[session]);
    }
  }
  return steps;
}

std::vector<Contender> contenders(const std::vector<std::vector<Footprint>>& alone) {
  std::vector<SoloStep> steps = solo_steps(alone);
  // Dropping one step can leave another with too little to contend for.
  for (;;) {
    std::vector<Contender> found;
    std::vector<SoloStep> kept;
    for (const SoloStep& step : steps) {
      std::vector<const SoloStep*> rivals;
      for (const SoloStep& other : steps) {
        if (step.can_overlap(other)) {
          rivals.push_back(&other);
        }
      }
      std::vector<Lock> locks = step.footprint().locks;
      std::erase_if(locks, [&](const Lock& lock) {
        return std::ranges::none_of(
            rivals, [&](const SoloStep* rival) { return rival->contends_for(lock); });
      });
      if (count_things(locks) > 1) {
        found.push_back({step.action(), std::move(locks)});
        kept.push_back(step);
      }
    }
    if (kept.size() == steps.size()) {
      return found;
    }
    steps = std::move(kept);
  }
}

}  // namespace unknot::tool
