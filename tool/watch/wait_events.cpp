#include "watch/wait_events.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "monitor/snapshot.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/watch_report.hpp"
#include "report/watch_wording.hpp"
#include "words/wording.hpp"

namespace unknot::tool::watch {
namespace {

constexpr std::size_t most_roots_described = 10;

/// For a session that is hidden, the start of the wait has to stand for the statement.
Timestamp statement_of(const LockSnapshot& snapshot, const SeenSession& session) {
  return session.query_started.value_or(snapshot.taken - session.waited);
}

std::vector<const SeenSession*> roots_above(const LockSnapshot& snapshot,
                                            const SeenSession& waiter) {
  std::vector<const SeenSession*> roots;
  std::set<int> seen{waiter.pid};
  std::vector<const SeenSession*> pending{&waiter};
  while (!pending.empty() && roots.size() < std::min(snapshot.roots.size(), most_roots_described)) {
    const SeenSession* session = pending.back();
    pending.pop_back();
    if (!session->waits_for) {
      roots.push_back(session);
    }
    for (const int blocker : session->blocked_by) {
      if (seen.insert(blocker).second) {
        pending.push_back(monitor::session_with(snapshot, blocker));
      }
    }
  }
  return roots;
}

WaitEvent wait_event(const LockSnapshot& snapshot, const SeenSession& session) {
  Json json{{"event", "wait"}, {"time", iso_time(snapshot.taken)}};
  json.update(session_as_json(snapshot, session));
  json["root_sessions"] = Json::array();
  std::string text =
      fmt::format("{} {}", iso_time(snapshot.taken), session_headline(snapshot, session));
  for (const SeenSession* root : roots_above(snapshot, session)) {
    json["root_sessions"].push_back(session_as_json(snapshot, *root));
    text += "; behind " + session_headline(snapshot, *root);
  }
  return {on_one_line(fmt::format("{}: {}", text, session.query)), json};
}

WaitEvent end_event(const LockSnapshot& snapshot, int pid, std::chrono::microseconds waited) {
  return {fmt::format("{} pid {} stopped waiting, after at least {}", iso_time(snapshot.taken), pid,
                      duration_in_words(waited)),
          {{"event", "wait_ended"},
           {"time", iso_time(snapshot.taken)},
           {"pid", pid},
           {"waited_seconds", json_seconds(waited)}}};
}

}  // namespace

std::vector<WaitEvent> WaitEvents::since_last(const LockSnapshot& snapshot) {
  std::vector<WaitEvent> events;
  std::erase_if(waits_, [&](const auto& entry) {
    const auto& [pid, wait] = entry;
    const SeenSession* session = monitor::session_with(snapshot, pid);
    const bool is_over = session == nullptr || !session->waits_for ||
                         statement_of(snapshot, *session) != wait.statement;
    if (is_over && wait.is_reported) {
      events.push_back(end_event(snapshot, pid, wait.last_seen - wait.since));
    }
    return is_over;
  });
  for (const SeenSession& session : snapshot.sessions) {
    if (!session.waits_for) {
      continue;
    }
    const Wait fresh{statement_of(snapshot, session), snapshot.taken - session.waited, {}};
    Wait& wait = waits_.try_emplace(session.pid, fresh).first->second;
    wait.last_seen = snapshot.taken;
    if (!wait.is_reported && wait.last_seen - wait.since >= threshold_) {
      wait.is_reported = true;
      SeenSession whole = session;
      whole.waited = wait.last_seen - wait.since;
      events.push_back(wait_event(snapshot, whole));
    }
  }
  return events;
}

}  // namespace unknot::tool::watch
