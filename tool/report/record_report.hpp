#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "model/record_result.hpp"

namespace unknot::tool {

std::vector<std::string> gaps_in_words(const RecordResult& result);
const char* confidence_name(Confidence confidence);

std::string record_as_text(const RecordResult& result, bool colour);
nlohmann::ordered_json record_as_json(const RecordResult& result);
std::string record_as_dot(const RecordResult& result);
std::string record_as_html(const RecordResult& result);

}  // namespace unknot::tool
