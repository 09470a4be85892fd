#include "report/json.hpp"

#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "diagnosis/diagnosis.hpp"
#include "report/advice_wording.hpp"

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

Json advice_as_json(const DeadlockCase& found, const Advice& advice) {
  std::string text = advice.text;
  std::string sql;
  for (const Instruction& instruction : instructions_for(found, advice)) {
    text += instruction.sql.empty() ? ' ' + instruction.words : "";
    sql += (sql.empty() || instruction.sql.empty() ? "" : "\n") + instruction.sql;
  }
  if (advice.trial != Advice::Trial::not_tried) {
    text += ' ' + trial_in_words(advice);
  }
  Json edits = Json::array();
  for (const Edit& edit : advice.edits) {
    const TimelineStep& step = found.timeline.at(edit.step);
    const bool moves = edit.kind == Edit::Kind::move_before;
    edits.push_back({{"action", json_name(edit.kind, "insert_before", "replace", "move_before")},
                     {"step", step.name},
                     {"origin", text_or_null(step.site.place())},
                     {"sql", text_or_null(edit.sql)},
                     {"before", text_or_null(moves ? found.timeline.at(edit.before).name : "")},
                     {"adds_transaction", edit.adds_transaction}});
  }
  return {{"text", text},
          {"sql", text_or_null(sql)},
          {"checked", advice.trial >= Advice::Trial::fixes_its_own},
          {"edits", edits}};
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
          {"mode", text_or_null(std::string{name_of(use.mode)})},
          {"cause", json_name(use.cause.kind, "statement", "foreign_key", "cascade", "trigger",
                              "unique_index", "indirect")},
          {"cause_name", text_or_null(use.cause.name)}};
}

Json location_as_json(const CallSite& site) {
  const auto line_as_json = [](const CodeLine& code) -> Json {
    return {{"file", code.file},
            {"line", code.line},
            {"function", text_or_null(code.function)},
            {"code", text_or_null(code.text())}};
  };
  Json location = line_as_json(*site.line());
  location["test"] = text_or_null(site.test);
  location["stack"] = Json::array();
  for (const SharedLine& frame : site.stack) {
    location["stack"].push_back(line_as_json(*frame));
  }
  return location;
}

Json locations_as_json(const std::vector<CallSite>& sites) {
  Json locations = Json::array();
  std::set<std::string> places{""};
  for (const CallSite& site : sites) {
    if (places.insert(site.place()).second) {
      locations.push_back(location_as_json(site));
    }
  }
  return locations;
}

Json callers_as_json(const std::vector<Caller>& callers) {
  Json all = Json::array();
  for (const Caller& caller : callers) {
    all.push_back({{"id", caller.id},
                   {"accepted", caller.is_accepted},
                   {"tables", caller.tables},
                   {"application_name", caller.source.application},
                   {"tags", caller.source.tags},
                   {"runs", caller.source.runs},
                   {"locations", locations_as_json(caller.sites)}});
  }
  return all;
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json{} : Json(text);
}

Json deadlock_as_json(const DeadlockCase& found) {
  const auto session_name = [&](std::size_t session) { return found.sessions.at(session).name; };
  Json document{{"sessions", Json::array()},
                {"timeline", Json::array()},
                {"cycle", Json::array()},
                {"victim", text_or_null(found.victim ? session_name(*found.victim) : "")},
                {"server_detail", text_or_null(found.server_detail)},
                {"advice", Json::array()}};
  for (const DeadlockSession& session : found.sessions) {
    document["sessions"].push_back({{"name", session.name}, {"is_gate", session.is_gate}});
  }
  for (const TimelineStep& step : found.timeline) {
    document["timeline"].push_back(
        {{"session", session_name(step.session)},
         {"step", step.name},
         {"sql", step.sql},
         {"origin", text_or_null(step.site.place())},
         {"effect", json_name(step.effect, "done", "waits", "waits_then_done", "fails")}});
  }
  for (const DeadlockParty& party : found.cycle) {
    document["cycle"].push_back(
        {{"session", session_name(party.session)},
         {"holds", party.holds ? step_lock_as_json(found, *party.holds) : Json{}},
         {"waits_for", step_lock_as_json(found, party.waits_for)}});
  }
  // A log's report has the cause in a field of its own.
  if (!found.only_waits && !found.cycle.empty()) {
    document["advice"].push_back(advice_as_json(found, {.text = diagnose(found).cause}));
  }
  for (const Advice& advice : advise(found)) {
    document["advice"].push_back(advice_as_json(found, advice));
  }
  return document;
}

}  // namespace unknot::tool
