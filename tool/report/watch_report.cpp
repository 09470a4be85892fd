#include "report/watch_report.hpp"

#include <array>
#include <ranges>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "monitor/snapshot.hpp"
#include "report/blocking_tree.hpp"
#include "report/cycle_drawing.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/watch_wording.hpp"

namespace unknot::tool {
namespace {

/// Each in a queue is blocked by all those ahead of it, which no drawing can show.
constexpr std::size_t most_arrows_from_a_session = 3;

nlohmann::ordered_json seen_lock_as_json(const SeenLock& lock) {
  constexpr std::array kinds{"row", "table", "advisory", "transaction", "other"};
  return {{"kind", kinds.at(static_cast<std::size_t>(lock.kind))},
          {"table", text_or_null(lock.table)},
          {"key", text_or_null(lock.key)},
          {"mode", text_or_null(lock.mode)}};
}

DeadlockCase live_deadlock(const LockSnapshot& snapshot, const std::vector<int>& cycle) {
  DeadlockCase found{.only_waits = true};
  for (const int pid : cycle) {
    const SeenSession& session = *monitor::session_with(snapshot, pid);
    const std::size_t place = found.sessions.size();
    found.sessions.push_back({fmt::format("pid {}", pid)});
    found.timeline.push_back({.session = place, .sql = session.query});
    const LockTarget target{LockTarget::Kind::other, "", seen_lock_in_words(*session.waits_for)};
    found.cycle.push_back({.session = place, .waits_for = {.target = target, .step = place}});
  }
  return found;
}

}  // namespace

std::string snapshot_as_text(const LockSnapshot& snapshot, bool fold, bool colour) {
  TextReport report{colour};
  report.heading(snapshot_headline(snapshot), waiters_in(snapshot) > 0 ? Tone::bad : Tone::good);
  report.paragraph("", hidden_note(snapshot), Tone::warning);
  for (const TreeLine& line : blocking_tree(snapshot, fold)) {
    report.verbatim(line.text, line.tone);
  }
  return report.str();
}

nlohmann::ordered_json session_as_json(const LockSnapshot& snapshot, const SeenSession& session) {
  const auto& start = session.transaction_started;
  Json document{
      {"pid", session.pid},
      {"database", text_or_null(session.database)},
      {"user", text_or_null(session.user)},
      {"application", text_or_null(session.application)},
      {"hidden", session.is_hidden},
      {"client", text_or_null(session.client)},
      {"state", text_or_null(session.state)},
      {"transaction_seconds", start ? Json(json_seconds(snapshot.taken - *start)) : Json{}},
      {"query", text_or_null(session.query)},
      {"waits_for", session.waits_for ? seen_lock_as_json(*session.waits_for) : Json{}},
      {"waited_seconds", session.waits_for ? Json(json_seconds(session.waited)) : Json{}},
      {"blocked_by", session.blocked_by},
      {"blocked_by_prepared", session.blocked_by_prepared},
      {"flags", Json::array()},
      {"holds", Json::array()}};
  for (const SessionFlag& flag : flags_of(snapshot, session)) {
    document["flags"].push_back(flag.name);
  }
  for (const SeenLock& lock : session.holds) {
    document["holds"].push_back(seen_lock_as_json(lock));
  }
  return document;
}

nlohmann::ordered_json snapshot_as_json(const LockSnapshot& snapshot) {
  Json sessions = Json::array();
  for (const SeenSession& session : snapshot.sessions) {
    sessions.push_back(session_as_json(snapshot, session));
  }
  const std::string note = hidden_note(snapshot);
  return {{"time", iso_time(snapshot.taken)},
          {"roots", snapshot.roots},
          {"cycles", snapshot.cycles},
          {"sessions", std::move(sessions)},
          {"oldest_idle_transaction_seconds", json_seconds(snapshot.oldest_idle_transaction)},
          {"hidden_sessions", snapshot.hidden_sessions},
          {"notes", note.empty() ? Json::array() : Json::array({note})}};
}

std::string snapshot_as_dot(const LockSnapshot& snapshot) {
  std::string dot = fmt::format(
      "digraph unknot {{\n  label={};\n  labelloc=t;\n  rankdir=RL;\n"
      "  node [shape=box, style=rounded];\n",
      dot_string(snapshot_headline(snapshot)));
  for (const SeenSession& session : snapshot.sessions) {
    dot += fmt::format("  p{} [label={}];\n", session.pid,
                       dot_string(session_headline(snapshot, session) + '\n' +
                                  shortened(on_one_line(session.query), 80)));
    for (const int blocker : session.blocked_by | std::views::take(most_arrows_from_a_session)) {
      dot += fmt::format("  p{} -> p{};\n", session.pid, blocker);
    }
  }
  return dot + "}\n";
}

std::string snapshot_as_html(const LockSnapshot& snapshot, bool fold) {
  const std::string headline = snapshot_headline(snapshot);
  std::string body = html_element("h1", headline) +
                     html_element(R"(p class="soft")", iso_time(snapshot.taken)) +
                     html_element("p", hidden_note(snapshot));
  for (const std::vector<int>& cycle : snapshot.cycles) {
    body += cycle_as_svg(live_deadlock(snapshot, cycle));
  }
  std::string tree;
  for (const TreeLine& line : blocking_tree(snapshot, fold)) {
    tree += line.text + '\n';
  }
  return html_page(headline, body + html_element(R"(pre class="tree")", tree));
}

}  // namespace unknot::tool
