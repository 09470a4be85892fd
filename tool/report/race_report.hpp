// One race, in each format.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "report/race_wording.hpp"
#include "report/text.hpp"

namespace unknot::tool {

std::string race_as_text(const Race& race, TextStyle style);
std::string race_as_html(const Race& race);
nlohmann::ordered_json races_as_json(const std::vector<Race>& races);

}  // namespace unknot::tool
