#include "values/bounds.hpp"

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::detail {

void require_count(std::string_view name, std::uint64_t value, std::uint64_t least,
                   std::uint64_t most, std::source_location where) {
  if (value < least || value > most) {
    throw UsageError{{.message = fmt::format("{} is {}, and must be from {} to {}", name,
                                             static_cast<std::int64_t>(value), least, most),
                      .where = where}};
  }
}

void require_duration(std::string_view name, std::chrono::milliseconds value,
                      std::chrono::milliseconds least, std::source_location where) {
  if (value < least || value > max_timeout) {
    throw UsageError{{.message = fmt::format("{} is {} ms, and must be from {} ms to 24 days", name,
                                             value.count(), least.count()),
                      .where = where}};
  }
}

void require_no_nul(std::string_view name, std::string_view text, std::source_location where) {
  if (text.find('\0') != std::string_view::npos) {
    throw UsageError{
        {.message = fmt::format("{} holds a NUL byte, which PostgreSQL text cannot", name),
         .hint = "Remove it, or pass binary data as unknot::Bytes.",
         .where = where}};
  }
}

}  // namespace unknot::detail
