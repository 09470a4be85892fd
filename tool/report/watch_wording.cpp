#include "report/watch_wording.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "sql/literal.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_blockers_named = 5;

std::string age_of(const LockSnapshot& snapshot, Timestamp start) {
  return duration_in_words(std::max(snapshot.taken - start, std::chrono::microseconds{0}));
}

std::string identity_of(const LockSnapshot& snapshot, const SeenSession& session) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view before, const std::string& text) {
    if (!text.empty()) {
      parts.push_back(fmt::format("{}{}", before, text));
    }
  };
  add("", session.user + (session.database.empty() ? "" : '@' + session.database));
  add("application ", session.application);
  add("client ", session.client);
  add("", session.waits_for ? session.state : "");
  add("transaction open ",
      session.transaction_started ? age_of(snapshot, *session.transaction_started) : "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// Whether others wait for a table only because this one is ahead of them in its queue.
bool stalls_queue(const LockSnapshot& snapshot, const SeenSession& session) {
  const auto waits_for_table = [](const SeenSession& one) {
    return one.waits_for && one.waits_for->kind == SeenLock::Kind::table;
  };
  if (!waits_for_table(session) || session.waits_for->mode.starts_with("ROW") ||
      session.waits_for->mode == "ACCESS SHARE") {
    return false;
  }
  return std::ranges::any_of(snapshot.sessions, [&](const SeenSession& other) {
    return waits_for_table(other) && other.waits_for->table == session.waits_for->table &&
           std::ranges::binary_search(other.blocked_by, session.pid);
  });
}

std::string prepared_in_words(const LockSnapshot& snapshot) {
  std::set<std::string> ids;
  for (const SeenSession& session : snapshot.sessions) {
    for (const std::string& id : session.blocked_by_prepared) {
      ids.insert(sql_literal(id));
    }
  }
  return fmt::format("it has no session: end it with COMMIT PREPARED or ROLLBACK PREPARED {}",
                     fmt::join(ids, ", "));
}

}  // namespace

std::size_t waiters_in(const LockSnapshot& snapshot) {
  return static_cast<std::size_t>(std::ranges::count_if(
      snapshot.sessions, [](const SeenSession& session) { return session.waits_for.has_value(); }));
}

std::chrono::microseconds longest_wait_in(const LockSnapshot& snapshot) {
  const auto longest = std::ranges::max_element(snapshot.sessions, {}, &SeenSession::waited);
  return longest == snapshot.sessions.end() ? std::chrono::microseconds{0} : longest->waited;
}

std::string snapshot_headline(const LockSnapshot& snapshot) {
  const std::size_t waiters = waiters_in(snapshot);
  if (waiters == 0) {
    return "No session is waiting for a lock.";
  }
  std::vector<std::string> causes;
  if (!snapshot.roots.empty()) {
    causes.push_back(counted(snapshot.roots.size(), "root blocker"));
  }
  if (!snapshot.cycles.empty()) {
    causes.push_back(counted(snapshot.cycles.size(), "cycle"));
  }
  return fmt::format("{} waiting behind {}, the longest for {}.", counted(waiters, "session"),
                     listed(causes), duration_in_words(longest_wait_in(snapshot)));
}

std::string hidden_note(const LockSnapshot& snapshot) {
  return snapshot.hidden_sessions == 0
             ? ""
             : fmt::format(
                   "Every wait is shown, but the state, query, client and age of {} are hidden "
                   "from this role. To see them: GRANT pg_read_all_stats TO the role.",
                   counted(snapshot.hidden_sessions, "session"));
}

std::string seen_lock_in_words(const SeenLock& lock) {
  using Kind = LockTarget::Kind;
  const std::string of_table = lock.table.empty() ? "" : " of " + lock.table;
  switch (lock.kind) {
    case SeenLock::Kind::row:
      return lock_in_words({Kind::row, lock.table, lock.key}, lock.mode);
    case SeenLock::Kind::table:
      return lock_in_words({Kind::table, lock.table}, lock.mode);
    case SeenLock::Kind::advisory:
      return lock_in_words({Kind::advisory, "", lock.key}, lock.mode);
    case SeenLock::Kind::transaction:
      return fmt::format("a unique key or a row{}, until {} ends", of_table, lock.key);
    default:
      return lock_in_words({Kind::other, "", lock.key + of_table}, lock.mode);
  }
}

std::string session_headline(const LockSnapshot& snapshot, const SeenSession& session) {
  if (session.pid == 0) {
    return "pid 0, prepared transaction";
  }
  if (session.waits_for) {
    return fmt::format("pid {} has waited {} for {}", session.pid,
                       duration_in_words(session.waited), seen_lock_in_words(*session.waits_for));
  }
  if (session.state.empty() || !session.state_changed) {
    return fmt::format("pid {}{}", session.pid, session.is_hidden ? ", state hidden" : "");
  }
  return fmt::format("pid {}, {} for {}", session.pid, session.state,
                     age_of(snapshot, *session.state_changed));
}

std::vector<std::string> session_facts(const LockSnapshot& snapshot, const SeenSession& session) {
  std::vector<std::string> facts{identity_of(snapshot, session)};
  if (!session.query.empty()) {
    facts.push_back((session.state.starts_with("idle") ? "last query: " : "query: ") +
                    session.query);
  }
  if (const auto& blockers = session.blocked_by; blockers.size() > 1) {
    facts.push_back(blockers.size() > most_blockers_named
                        ? fmt::format("blocked by {} sessions", blockers.size())
                        : fmt::format("blocked by {}", fmt::join(blockers, ", ")));
  }
  for (const SeenLock& lock : session.holds) {
    facts.push_back("holds " + seen_lock_in_words(lock));
  }
  std::erase(facts, "");
  return facts;
}

std::vector<SessionFlag> flags_of(const LockSnapshot& snapshot, const SeenSession& session) {
  std::vector<SessionFlag> flags;
  if (session.state.starts_with("idle in transaction")) {
    flags.push_back(
        {"idle_in_transaction",
         "idle in transaction: it keeps its locks until its client ends the transaction"});
  }
  if (stalls_queue(snapshot, session)) {
    flags.push_back(
        {"queued_ddl", fmt::format("queued DDL: while it waits, it stalls those behind it on {}",
                                   session.waits_for->table)});
  }
  if (session.pid == 0) {
    flags.push_back({"prepared_transaction", prepared_in_words(snapshot)});
  }
  for (const std::vector<int>& cycle : snapshot.cycles) {
    if (std::ranges::count(cycle, session.pid) > 0) {
      flags.push_back(
          {"cycle", fmt::format("in a cycle: {} -> {}", fmt::join(cycle, " -> "), cycle.front())});
    }
  }
  return flags;
}

}  // namespace unknot::tool
