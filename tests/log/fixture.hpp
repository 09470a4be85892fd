#pragma once

#include <algorithm>
#include <array>
#include <fstream>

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

struct KnownLog {
  std::string name;
  Totals totals{};
  std::size_t shapes = 0;
};

/// Names are relative to the folder `logs`.
inline std::vector<KnownLog> known_logs(const std::string& folder = "") {
  std::ifstream table{log_path(folder + "expected.tsv")};
  std::vector<KnownLog> logs;
  KnownLog log;
  std::getline(table, log.name);
  auto& [deadlocks, waits, timeouts, nowaits, failures] = log.totals;
  while (table >> log.name >> deadlocks >> log.shapes >> waits >> timeouts >> nowaits >> failures) {
    logs.push_back({folder + log.name, log.totals, log.shapes});
  }
  return logs;
}

inline std::vector<KnownLog> all_known_logs() {
  std::vector<KnownLog> logs = known_logs();
  std::ranges::move(known_logs("../log-exports/"), std::back_inserter(logs));
  return logs;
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
