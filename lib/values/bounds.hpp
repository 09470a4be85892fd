// Refuses an option or an argument that is out of range, by name.
#pragma once

#include <chrono>
#include <cstdint>
#include <source_location>
#include <string_view>

namespace unknot::detail {

/// PostgreSQL keeps its timeouts in 32-bit milliseconds.
inline constexpr std::chrono::milliseconds max_timeout = std::chrono::days{24};

void require_count(std::string_view name, std::uint64_t value, std::uint64_t least,
                   std::uint64_t most, std::source_location where);

void require_duration(std::string_view name, std::chrono::milliseconds value,
                      std::chrono::milliseconds least, std::source_location where);

/// libpq would silently cut the text at a NUL byte.
void require_no_nul(std::string_view name, std::string_view text, std::source_location where);

}  // namespace unknot::detail
