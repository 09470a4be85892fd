#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/deadlock.hpp"

namespace unknot::tool {

nlohmann::ordered_json text_or_null(const std::string& text);
nlohmann::ordered_json deadlock_as_json(const DeadlockCase& found);

}  // namespace unknot::tool
