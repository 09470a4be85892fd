#pragma once

#include <string>

namespace unknot::detail {

/// Puts a '?' for each NUL, and for each byte that is no part of a well-formed character.
std::string valid_utf8(std::string text);

}  // namespace unknot::detail
