#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "model/log_summary.hpp"

namespace unknot::tool {

std::string log_as_text(const LogSummary& summary, bool colour);
nlohmann::ordered_json log_as_json(const LogSummary& summary);
std::string log_as_dot(const LogSummary& summary);
std::string log_as_html(const LogSummary& summary);

}  // namespace unknot::tool
