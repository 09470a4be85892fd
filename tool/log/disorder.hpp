// Notices a log whose parts are out of order, as in an export to S3.
#pragma once

#include <map>
#include <string>

#include <fmt/core.h>

#include "log/entry.hpp"

namespace unknot::tool::logs {

class Disorder {
 public:
  void add(const Entry& entry, const std::string& file) {
    if (file != file_ || latest_.size() == most_sources) {
      file_ = file;
      latest_.clear();
    }
    if (!entry.time) {
      return;
    }
    Timestamp& latest = latest_[entry.source];
    if (latest - entry.time->instant() > greatest_delay && first_jump_.empty()) {
      first_jump_ = fmt::format("{}:{}", file, entry.line);
    }
    latest = entry.time->instant();
  }

  /// Where time first goes back. Empty if it never does.
  [[nodiscard]] const std::string& first_jump() const { return first_jump_; }

 private:
  static constexpr std::size_t most_sources = 1000;
  /// Between a process reading the clock and its entry being written.
  static constexpr std::chrono::seconds greatest_delay{1};

  std::string file_;
  std::map<std::string, Timestamp> latest_;
  std::string first_jump_;
};

}  // namespace unknot::tool::logs
