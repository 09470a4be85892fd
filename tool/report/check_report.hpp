#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "model/check_result.hpp"

namespace unknot::tool {

std::string check_as_text(const CheckResult& result, bool colour);
nlohmann::ordered_json check_as_json(const CheckResult& result);
std::string check_as_dot(const CheckResult& result);
std::string check_as_html(const CheckResult& result);

}  // namespace unknot::tool
