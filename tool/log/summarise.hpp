// `unknot log`, from files to a summary.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "log/log_time.hpp"
#include "log/table_names.hpp"
#include "model/log_summary.hpp"

namespace unknot::tool::logs {

struct LogOptions {
  TimeWindow window{};
  TableNamer namer = unnamed_table;
  /// The total is 0 if it is not known.
  std::function<void(std::uint64_t bytes, std::uint64_t total)> on_progress{};
  std::optional<std::string> encoding{};  ///< by default, UTF-8
  /// The user has said that the server is in the zone that TZ names.
  bool is_in_local_zone = false;
};

/// `paths` are files, folders, or "-". Throws UsageError for input that is not a log it can read.
LogSummary summarise(const std::vector<std::string>& paths, const LogOptions& options = {});

}  // namespace unknot::tool::logs
