#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "report/record_wording.hpp"

namespace unknot::tool {

struct TextStyle {
  bool colour = false;
  /// Otherwise each finding is kept to one screen.
  bool is_full = false;
};

std::string record_as_text(const RecordResult& result, TextStyle style);
std::string finding_as_text(const RecordFinding& finding, TextStyle style);
nlohmann::ordered_json record_as_json(const RecordResult& result);
std::string record_as_dot(const RecordResult& result);
std::string record_as_html(const RecordResult& result);

}  // namespace unknot::tool
