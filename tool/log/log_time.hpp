// Times as logs and people write them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "log/phrases.hpp"
#include "model/log_summary.hpp"

namespace unknot::tool::logs {

/// Whether `text` starts like `shape`, in which 9 is any digit and _ any character.
inline bool starts_like(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char byte) {
           return wanted == '9' ? is_digit(byte) : wanted == '_' || wanted == byte;
         });
}

/// The first in a line's prefix: the server's own, or else syslog's. That has no year and no zone,
/// so it is taken as this machine's time, within the past year.
std::optional<LogTime> time_in(std::string_view prefix);

/// By this machine's zone, if the time has none or has that zone's abbreviation.
LogTime in_local_zone(const LogTime& time);

/// What --since and --until let through.
class TimeWindow {
 public:
  TimeWindow() = default;
  /// Throws UsageError.
  TimeWindow(const std::optional<std::string>& since, const std::optional<std::string>& until);

  /// Throws UsageError if that cannot be told.
  [[nodiscard]] bool holds(const std::optional<LogTime>& time) const;

 private:
  std::optional<LogTime> since_;
  std::optional<LogTime> until_;
};

}  // namespace unknot::tool::logs
