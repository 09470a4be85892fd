#include "system/duration.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "values/bounds.hpp"

namespace unknot::tool {

std::chrono::milliseconds parse_duration(std::string_view flag, std::string_view text) {
  static const std::map<std::string_view, double> milliseconds_per{
      {"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86'400e3}};
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  const auto unit = milliseconds_per.find({stop, end});
  if (error == std::errc{} && unit != milliseconds_per.end()) {
    // Rounded up, because 0 means "do not wait".
    const double milliseconds = std::ceil(number * unit->second);
    if (number >= 0 && milliseconds <= static_cast<double>(detail::max_timeout.count())) {
      return std::chrono::milliseconds{static_cast<std::int64_t>(milliseconds)};
    }
  }
  throw UsageError{{.message = fmt::format("{} got \"{}\", not a time up to 24 days", flag, text),
                    .hint = "Write it as 250ms, 5s, 2m or 1h."}};
}

}  // namespace unknot::tool
