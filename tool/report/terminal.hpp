#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

/// Shows control characters as \xNN, so that text from a database cannot drive the terminal. Line
/// breaks and tabs stay.
std::string printable(std::string_view text);

}  // namespace unknot::tool
