// The escape sequences that programs add for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace unknot::tool::logs {

/// Whether a program has coloured or marked the line. Other escapes may be a query's own.
bool has_terminal_escapes(std::string_view line);

/// The result is in `scratch`.
std::string_view without_escapes(std::string_view line, std::string& scratch);

}  // namespace unknot::tool::logs
