// CLI11 reads a part of TOML, and misreads the rest without a word.
#pragma once

#include <string>

#include <unknot/error.hpp>

namespace unknot::tool {

UsageError bad_config(const std::string& path, const std::string& why);

/// The file without comments, and with each list on one line. Throws UsageError at whatever CLI11
/// would misread.
std::string plain_config(const std::string& path);

}  // namespace unknot::tool
