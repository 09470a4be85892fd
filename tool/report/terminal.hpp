#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

/// Shows control characters as \xNN, so that text from a database cannot drive the terminal. Line
/// breaks and tabs stay.
std::string printable(std::string_view text);

/// In characters.
std::size_t width_of(std::string_view text);
/// Cut to at most `width` characters, of which the last three are then dots.
std::string shortened(std::string_view text, std::size_t width);

}  // namespace unknot::tool
