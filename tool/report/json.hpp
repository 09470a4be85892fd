#pragma once

#include <nlohmann/json_fwd.hpp>

#include <unknot/codec.hpp>

#include "model/deadlock.hpp"
#include "model/finding.hpp"

namespace unknot::tool {

using Json = nlohmann::ordered_json;

nlohmann::ordered_json text_or_null(const std::string& text);
/// "2026-03-01T22:30:05.123Z".
std::string iso_time(Timestamp time);
/// To the microsecond.
double json_seconds(std::chrono::duration<double> duration);
nlohmann::ordered_json lock_as_json(const LockUse& use);
/// The site must have a line.
nlohmann::ordered_json location_as_json(const CallSite& site);
/// One for each different line.
nlohmann::ordered_json locations_as_json(const std::vector<CallSite>& sites);
nlohmann::ordered_json callers_as_json(const std::vector<Caller>& callers);
nlohmann::ordered_json deadlock_as_json(const DeadlockCase& found);

}  // namespace unknot::tool
