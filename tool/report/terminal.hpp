#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace unknot::tool {

/// Shows control characters as \xNN, so that text from a database cannot drive the terminal. Line
/// breaks and tabs stay, and bytes that are not UTF-8 become '?'.
std::string printable(std::string_view bytes);

/// In characters.
std::size_t width_of(std::string_view text);
/// Cut to at most `width` characters, of which the last three are then dots.
std::string shortened(std::string_view text, std::size_t width);

/// With each run of white space as one space.
std::string on_one_line(std::string_view text);

/// Prints an error to standard error, without the library's source locations.
void print_error(const std::exception& error);

}  // namespace unknot::tool
