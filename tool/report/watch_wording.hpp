// The sentences that a snapshot's reports share.
#pragma once

#include <string>
#include <vector>

#include <unknot/lock_monitor.hpp>

namespace unknot::tool {

std::size_t waiters_in(const LockSnapshot& snapshot);
std::chrono::microseconds longest_wait_in(const LockSnapshot& snapshot);

/// "3 sessions are waiting behind 1 root blocker, the longest for 2.5 s."
std::string snapshot_headline(const LockSnapshot& snapshot);
/// What this role may not see, or empty.
std::string hidden_note(const LockSnapshot& snapshot);

std::string seen_lock_in_words(const SeenLock& lock);
/// "pid 12 has waited 2.5 s for ...", or its state.
std::string session_headline(const LockSnapshot& snapshot, const SeenSession& session);
/// Who it is, its query, and its locks.
std::vector<std::string> session_facts(const LockSnapshot& snapshot, const SeenSession& session);

struct SessionFlag {
  std::string name;  ///< for JSON
  std::string words;
};
/// What makes it worth a look.
std::vector<SessionFlag> flags_of(const LockSnapshot& snapshot, const SeenSession& session);

}  // namespace unknot::tool
