#pragma once

#include <chrono>
#include <string_view>

namespace unknot::tool {

/// Reads "250ms", "1.5s", "2m", "1h" or a number of seconds. The error names `flag`.
std::chrono::milliseconds parse_duration(std::string_view flag, std::string_view text);

}  // namespace unknot::tool
