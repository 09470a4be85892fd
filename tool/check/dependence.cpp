#include "check/dependence.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

namespace unknot::tool {
namespace {

constexpr std::size_t max_lock_variants = 8;

bool overlap(const Tables& first, const Tables& second) {
  return std::ranges::any_of(first,
                             [&](const std::string& table) { return second.contains(table); });
}

bool session_mentions(const SpecSession& session, std::string_view word) {
  for (std::size_t action = 0; action <= session.steps.size(); ++action) {
    const std::string& sql = block_of(session, action).sql;
    const auto same_letter = [](unsigned char left, char right) {
      return std::tolower(left) == right;
    };
    if (!std::ranges::search(sql, word, same_letter).empty()) {
      return true;
    }
  }
  return false;
}

bool same_locks(const std::vector<Lock>& first, const std::vector<Lock>& second) {
  return std::ranges::equal(first, second, [](const Lock& left, const Lock& right) {
    return left.identity() == right.identity() && left.mode == right.mode;
  });
}

}  // namespace

bool keeps_snapshot(const SpecSession& session, const std::string& default_isolation) {
  return default_isolation == "serializable" || default_isolation == "repeatable read" ||
         session_mentions(session, "serializable") || session_mentions(session, "repeatable");
}

void Dependence::Reach::add(const Reach& other) {
  for (const auto& [identity, modes] : other.locks) {
    locks[identity] = locks[identity] | modes;
  }
  read.insert(other.read.begin(), other.read.end());
  written.insert(other.written.begin(), other.written.end());
  keyed.insert(other.keyed.begin(), other.keyed.end());
  releases = releases || other.releases;
  commits = commits || other.commits;
  opaque = opaque || other.opaque;
}

bool Dependence::Reach::contends_with(const Reach& other) const {
  if (opaque || other.opaque || overlap(keyed, other.written) || overlap(written, other.keyed)) {
    return true;
  }
  return std::ranges::any_of(locks, [&](const auto& lock) {
    const auto theirs = other.locks.find(lock.first);
    return theirs != other.locks.end() && lock.second.conflicts_with(theirs->second);
  });
}

Dependence::Dependence(const Sessions& sessions, const std::string& default_isolation) {
  for (const SpecSession& session : sessions) {
    known_.emplace_back(session.steps.size() + 1);
    const bool serializable =
        default_isolation == "serializable" || session_mentions(session, "serializable");
    any_serializable_ = any_serializable_ || serializable;
    keeps_snapshot_.push_back(keeps_snapshot(session, default_isolation));
  }
}

void Dependence::learn(std::size_t session, const std::vector<Footprint>& steps) {
  for (std::size_t action = 0; action < steps.size(); ++action) {
    const Footprint& step = steps[action];
    Reach seen{{}, step.read, step.written, step.keyed, step.releases, step.commits, step.opaque};
    std::vector<Lock> rows;
    for (const Lock& lock : step.locks) {
      if (lock.kind != Lock::Kind::unique_key) {  // `keyed` stands for those
        seen.locks[lock.identity()] = seen.locks[lock.identity()] | lock.modes();
      }
      if (lock.kind == Lock::Kind::row) {
        rows.push_back(lock);
      }
    }
    Known& entry = known_.at(session).at(action);
    entry.own.add(seen);
    entry.freed.insert(step.freed.begin(), step.freed.end());
    entry.may_leave_open = entry.may_leave_open || !step.ends_transaction;
    const auto is_same = [&](const auto& variant) { return same_locks(variant, rows); };
    if (rows.size() > 1 && entry.variants.size() < max_lock_variants &&
        std::ranges::none_of(entry.variants, is_same)) {
      entry.variants.push_back(std::move(rows));
    }
  }
}

bool Dependence::update() {
  std::vector<Action> actions;
  for (std::size_t session = 0; session < known_.size(); ++session) {
    accumulate(session);
    for (std::size_t number = 0; number < known_[session].size(); ++number) {
      actions.push_back({session, number});
    }
  }

  bool changed = false;
  for (const Action first : actions) {
    for (const Action second : actions) {
      if (first.session < second.session && !between(first, second) &&
          (affects(known(first), known(second)) || affects(known(second), known(first)))) {
        dependent_.emplace(first, second);
        changed = true;
      }
    }
    auto lone = find_lone_row(first);
    changed = changed || lone != known(first).lone_row;
    known_[first.session][first.number].lone_row = std::move(lone);
  }
  return changed;
}

bool Dependence::between(Action first, Action second) const {
  return dependent_.contains({std::min(first, second), std::max(first, second)});
}

Tables Dependence::shared_tables() const {
  Tables seen;
  Tables shared;
  for (const auto& actions : known_) {
    for (const std::string& table : actions.back().so_far.read) {
      if (!seen.insert(table).second) {
        shared.insert(table);
      }
    }
  }
  return shared;
}

void Dependence::accumulate(std::size_t session) {
  Reach total;
  Reach transaction;
  for (Known& entry : known_[session]) {
    total.add(entry.own);
    transaction.add(entry.own);
    entry.so_far = total;
    entry.freeable = transaction;
    // Only a session's advisory locks outlast their transaction.
    for (const LockIdentity& identity : entry.freed) {
      if (const auto modes = total.locks.find(identity); modes != total.locks.end()) {
        entry.freeable.locks[identity] = modes->second;
      }
    }
    if (!entry.may_leave_open) {
      transaction = {};
    }
  }
  // With one snapshot for the whole transaction, its first query decides what all the rest read.
  bool may_take_snapshot = keeps_snapshot_[session];
  for (Known& entry : known_[session]) {
    if (may_take_snapshot) {
      entry.own.read = total.read;
    }
    const bool is_query =
        !entry.own.written.empty() || std::ranges::any_of(entry.own.locks, [](const auto& lock) {
          return std::get<Lock::Kind>(lock.first) == Lock::Kind::row;
        });
    may_take_snapshot =
        keeps_snapshot_[session] && (entry.own.releases || (may_take_snapshot && !is_query));
  }
}

bool Dependence::affects(const Known& first, const Known& second) const {
  const bool frees = first.own.releases && first.freeable.contends_with(second.own);
  const bool publishes = first.own.commits && overlap(first.freeable.written, second.own.read);
  // Which transaction fails to serialize depends on the order of reads, writes and commits.
  const bool certifies = any_serializable_ && (overlap(first.own.written, second.own.read) ||
                                               (first.own.commits && second.own.commits));
  return first.own.contends_with(second.own) || frees || publishes || certifies;
}

std::optional<std::pair<LockIdentity, int>> Dependence::find_lone_row(Action action) const {
  Reach others;
  for (std::size_t session = 0; session < known_.size(); ++session) {
    if (session != action.session) {
      others.add(known_[session].back().so_far);
    }
  }
  if (action.number == 0 ||
      known({action.session, action.number - 1}).so_far.contends_with(others)) {
    return std::nullopt;
  }
  Reach rest = known(action).own;
  const auto row = std::ranges::find_if(rest.locks, [&](const auto& lock) {
    return std::get<Lock::Kind>(lock.first) == Lock::Kind::row && others.locks.contains(lock.first);
  });
  if (row == rest.locks.end() || !row->second.conflicts_with(row->second) ||
      !std::has_single_bit(row->second.members) ||
      std::get<2>(row->first).starts_with(Lock::new_row)) {
    return std::nullopt;
  }
  const std::pair lone{row->first, int{row->second.blocked}};
  rest.locks.erase(row);
  return rest.contends_with(others) ? std::nullopt : std::optional{lone};
}

}  // namespace unknot::tool
