// The values that are written in a statement.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/tokens.hpp"

namespace unknot::tool {

/// Without its quotes.
std::string value_of_constant(const SqlToken& token);

/// As they stand in a literal such as {1,"two"}, quotes included. Empty for any other value.
std::vector<std::string> array_elements(std::string_view value);

/// In order, with an array's elements in place of the array.
std::vector<std::string> constants_in(std::string_view sql);

}  // namespace unknot::tool
