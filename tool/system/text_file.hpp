#pragma once

#include <cstddef>
#include <string>

namespace unknot::tool {

inline constexpr std::size_t max_text_file_bytes = 32U << 20U;

/// A user's file, without its byte order mark and with CRLF as LF. Throws UsageError.
std::string load_text_file(const std::string& path);

/// Only ASCII letters change, as in SQL.
std::string lower_case(std::string text);

}  // namespace unknot::tool
