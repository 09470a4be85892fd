#include "report/json.hpp"

#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "report/advice.hpp"

namespace unknot::tool {
namespace {

template <class Enumeration, class... Names>
const char* json_name(Enumeration value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

Json step_lock_as_json(const DeadlockCase& found, const LockUse& use) {
  Json lock = lock_as_json(use);
  lock["step"] = text_or_null(use.step ? found.timeline.at(*use.step).name : "");
  return lock;
}

}  // namespace

std::string iso_time(Timestamp time) {
  std::string text = detail::encode_time(time.time_since_epoch(), false);
  text.at(text.find(' ')) = 'T';
  return text.substr(0, text.find('.') + 4) + 'Z';
}

double json_seconds(std::chrono::duration<double> duration) {
  return std::round(duration.count() * 1e6) / 1e6;
}

Json lock_as_json(const LockUse& use) {
  return {{"kind", json_name(use.target.kind, "row", "unique_key", "table", "advisory", "other")},
          {"table", text_or_null(use.target.table)},
          {"key", text_or_null(use.target.key)},
          {"mode", text_or_null(use.mode)},
          {"cause", json_name(use.cause.kind, "statement", "foreign_key", "cascade", "trigger",
                              "unique_index", "indirect")},
          {"cause_name", text_or_null(use.cause.name)}};
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json{} : Json(text);
}

Json deadlock_as_json(const DeadlockCase& found) {
  const auto name_of = [&](std::size_t session) { return found.sessions.at(session).name; };
  Json document{{"sessions", Json::array()},
                {"timeline", Json::array()},
                {"cycle", Json::array()},
                {"victim", text_or_null(found.victim ? name_of(*found.victim) : "")},
                {"server_detail", text_or_null(found.server_detail)},
                {"advice", Json::array()}};
  for (const DeadlockSession& session : found.sessions) {
    document["sessions"].push_back({{"name", session.name}, {"is_gate", session.is_gate}});
  }
  for (const TimelineStep& step : found.timeline) {
    document["timeline"].push_back(
        {{"session", name_of(step.session)},
         {"step", step.name},
         {"sql", step.sql},
         {"origin", text_or_null(step.origin)},
         {"effect", json_name(step.effect, "done", "waits", "waits_then_done", "fails")}});
  }
  for (const DeadlockParty& party : found.cycle) {
    document["cycle"].push_back(
        {{"session", name_of(party.session)},
         {"holds", party.holds ? step_lock_as_json(found, *party.holds) : Json{}},
         {"waits_for", step_lock_as_json(found, party.waits_for)}});
  }
  for (const Advice& advice : advise(found)) {
    document["advice"].push_back({{"text", advice.text}, {"sql", text_or_null(advice.sql)}});
  }
  return document;
}

}  // namespace unknot::tool
