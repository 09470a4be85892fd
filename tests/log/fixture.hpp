#pragma once

#include <array>

#include "log/summarise.hpp"
#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {

/// Deadlocks, lock waits, lock timeouts, NOWAIT failures and serialization failures.
using Totals = std::array<std::size_t, 5>;

inline constexpr Totals whole_workload{13, 24, 2, 2, 2};
inline constexpr Totals one_deadlock{1, 0, 0, 0, 0};

inline std::string log_path(const std::string& name) {
  return UNKNOT_TEST_DATA "/logs/" + name;
}

inline std::string log_text(const std::string& name) {
  return tool::read_file(log_path(name));
}

inline Totals totals_of(const tool::LogSummary& summary) {
  const tool::LogCounts& counts = summary.totals;
  return {counts.deadlocks, counts.lock_waits, counts.lock_timeouts, counts.nowait_failures,
          counts.serialization_failures};
}

inline tool::LogSummary summary_of(std::string_view text,
                                   const tool::logs::LogOptions& options = {}) {
  const TemporaryDirectory directory;
  return tool::logs::summarise({directory.write("log", text)}, options);
}

inline std::string replaced(std::string text, std::string_view part, std::string_view with) {
  for (std::size_t at = text.find(part); at != std::string::npos;
       at = text.find(part, at + with.size())) {
    text.replace(at, part.size(), with);
  }
  return text;
}

}  // namespace unknot::test
