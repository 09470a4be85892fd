// Flat JSON objects as aligned text.
#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

namespace unknot::tool {

/// A heading, and one line for each of the objects, which have the same keys.
std::string rows_as_table(const nlohmann::ordered_json& rows);
/// One line for each field that is not null.
std::string fields_as_table(const nlohmann::ordered_json& object);

}  // namespace unknot::tool
