#include "monitor/snapshot.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "monitor/lock_namer.hpp"
#include "monitor/server_lock.hpp"
#include "monitor/wait_cycles.hpp"
#include "order/modes.hpp"
#include "values/secrets.hpp"
#include "values/utf8.hpp"

namespace unknot::monitor {
namespace {

using SessionsByPid = std::map<int, SeenSession>;

// pg_stat_activity would join two catalogs, and they can be locked too.
constexpr std::string_view activity_sql = R"(
  SELECT pid, 'OID ' || datid AS datname, 'OID ' || usesysid AS usename, application_name, state, query,
         backend_type, CASE WHEN client_port = -1 THEN 'local' ELSE host(client_addr) END AS client,
         backend_start, xact_start, query_start, state_change
  FROM pg_stat_get_activity(NULL) WHERE pid <> pg_backend_pid())";

constexpr std::string_view names_sql = R"(
  SELECT 'OID ' || datid, datname::text, 'OID ' || usesysid, usename::text FROM pg_stat_activity
  GROUP BY 1, 2, 3, 4)";

constexpr std::string_view prepared_sql = "SELECT gid, prepared FROM pg_prepared_xact()";

SessionsByPid sessions_in(const Result& activity) {
  SessionsByPid sessions;
  for (const Row row : activity) {
    const auto text = [&](const char* column) {
      return detail::valid_utf8(row.get<std::optional<std::string>>(column).value_or(""));
    };
    const auto time = [&](const char* column) { return row.get<std::optional<Timestamp>>(column); };
    const std::string type = text("backend_type");
    SeenSession session{.pid = row.get<int>("pid"),
                        .database = text("datname"),
                        .user = text("usename"),
                        .application = text("application_name"),
                        .is_hidden = !time("backend_start"),
                        .client = text("client"),
                        .state = text("state"),
                        .started = time("backend_start"),
                        .transaction_started = time("xact_start"),
                        .query_started = time("query_start"),
                        .state_changed = time("state_change")};
    session.query = session.is_hidden ? "" : detail::with_passwords_hidden(text("query"));
    if (session.application.empty() && type != "client backend") {
      session.application = type;
    }
    sessions[session.pid] = std::move(session);
  }
  return sessions;
}

void summarise_activity(LockSnapshot& snapshot, const SessionsByPid& sessions) {
  for (const auto& [pid, session] : sessions) {
    if (session.is_hidden && !session.database.empty()) {
      ++snapshot.hidden_sessions;
    }
    if (session.state.starts_with("idle in transaction") && session.transaction_started) {
      snapshot.oldest_idle_transaction =
          std::max(snapshot.oldest_idle_transaction, snapshot.taken - *session.transaction_started);
    }
  }
}

/// pg_blocking_pids() gives only a 0 for them.
std::vector<std::string> prepared_blockers_of(const ServerLock& wanted,
                                              const std::vector<ServerLock>& locks) {
  std::set<std::string> ids;
  for (const ServerLock& held : locks) {
    if (held.pid == 0 && held.tag == wanted.tag &&
        detail::modes_of(held.mode).conflicts_with(detail::modes_of(wanted.mode))) {
      ids.insert(held.prepared_id);
    }
  }
  return {ids.begin(), ids.end()};
}

/// Its age is that of the oldest that blocks anyone.
SeenSession prepared_session(const Result& prepared, const SessionsByPid& sessions) {
  std::set<std::string> blocking;
  for (const auto& [pid, session] : sessions) {
    blocking.insert(session.blocked_by_prepared.begin(), session.blocked_by_prepared.end());
  }
  SeenSession all = sessions.at(0);
  all.state = "prepared";
  for (const Row row : prepared) {
    const auto [id, time] = row.as<std::string, Timestamp>();
    if (blocking.contains(id)) {
      all.transaction_started = std::min(all.transaction_started.value_or(time), time);
    }
  }
  return all;
}

void name_databases_and_users(SessionsByPid& sessions, const Result& names) {
  std::map<std::string, std::string> databases;
  std::map<std::string, std::string> users;
  for (const Row row : names) {
    const auto text = [&](std::size_t column) {
      return detail::valid_utf8(row.get<std::optional<std::string>>(column).value_or(""));
    };
    databases[text(0)] = text(1);
    users[text(2)] = text(3);
  }
  for (auto& [pid, session] : sessions) {
    session.database = databases.try_emplace(session.database, session.database).first->second;
    session.user = users.try_emplace(session.user, session.user).first->second;
  }
}

bool is_own_transaction(const ServerLock& lock) {
  return lock.type == "virtualxid" || lock.type == "transactionid";
}

}  // namespace

LockSnapshot take_snapshot(Probe& probe, bool all_locks, std::source_location where) {
  const pg::Deadline deadline = probe.deadline();
  const std::vector<Result> answers =
      probe.ask({locks_query(all_locks, where), detail::bind({activity_sql, where}),
                 detail::bind(prepared_sql), detail::bind("SELECT clock_timestamp()")},
                deadline);
  const std::vector<ServerLock> locks = locks_in(answers[0]);
  SessionsByPid everyone = sessions_in(answers[1]);
  LockSnapshot snapshot{.taken = answers[3].value<Timestamp>()};
  summarise_activity(snapshot, everyone);

  SessionsByPid involved;
  const auto involve = [&](int pid) -> SeenSession& {
    everyone[pid].pid = pid;
    return involved.try_emplace(pid, everyone[pid]).first->second;
  };
  const LockNamer namer{probe, locks, deadline};
  std::set<int> blockers;
  for (const ServerLock& lock : locks) {
    if (lock.is_granted && all_locks && !is_own_transaction(lock)) {
      involve(lock.pid).holds.push_back(namer.describe(lock));
    }
    // With no blocker, it has been granted since it was listed.
    if (!lock.blockers.empty()) {
      SeenSession& waiter = involve(lock.pid);
      waiter.waits_for = namer.describe_wait(lock);
      waiter.waited = snapshot.taken - lock.waiting_since.value_or(snapshot.taken);
      waiter.blocked_by = lock.blockers;
      if (lock.blockers.front() == 0) {
        waiter.blocked_by_prepared = prepared_blockers_of(lock, locks);
      }
      blockers.insert(lock.blockers.begin(), lock.blockers.end());
    }
  }
  for (const int pid : blockers) {
    if (!involve(pid).waits_for) {
      snapshot.roots.push_back(pid);
    }
  }
  if (involved.contains(0)) {
    involved[0] = prepared_session(answers[2], involved);
  }
  if (const auto names =
          involved.empty() ? std::nullopt : probe.try_ask(detail::bind(names_sql), deadline)) {
    name_databases_and_users(involved, *names);
  }
  for (auto& [pid, session] : involved) {
    snapshot.sessions.push_back(std::move(session));
  }
  snapshot.cycles = wait_cycles(snapshot);
  return snapshot;
}

const SeenSession* session_with(const LockSnapshot& snapshot, int pid) {
  const auto found = std::ranges::lower_bound(snapshot.sessions, pid, {}, &SeenSession::pid);
  return found != snapshot.sessions.end() && found->pid == pid ? &*found : nullptr;
}

}  // namespace unknot::monitor
