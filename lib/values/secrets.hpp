#pragma once

#include <string>

namespace unknot::detail {

/// With *** for the value in PASSWORD '...', password=... and ://user:...@, even if it is cut off.
std::string with_passwords_hidden(const std::string& sql);

}  // namespace unknot::detail
