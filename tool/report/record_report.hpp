#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "report/record_wording.hpp"
#include "report/text.hpp"

namespace unknot::tool {

std::string record_as_text(const RecordResult& result, TextStyle style);
std::string finding_as_text(const RecordFinding& finding, TextStyle style);
nlohmann::ordered_json record_as_json(const RecordResult& result);
std::string record_as_dot(const RecordResult& result);
std::string record_as_html(const RecordResult& result);

}  // namespace unknot::tool
