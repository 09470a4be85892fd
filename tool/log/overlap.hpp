// Notices events that an earlier file had too, as when a server logs to two destinations.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "log/entry.hpp"

namespace unknot::tool::logs {

class Overlap {
 public:
  void add(const Entry& entry, const std::string& file) {
    if (!entry.time || entry.pid == 0) {
      return;
    }
    const std::size_t hash = std::hash<std::string>{}(fmt::format(
        "{} {} {}", entry.time->clock.time_since_epoch().count(), entry.pid, entry.message));
    if (std::ranges::binary_search(earlier_, hash) && repeats_++ == 0) {
      first_repeat_ = fmt::format("{}:{}", file, entry.line);
    }
    if (earlier_.size() + current_.size() < most_remembered) {
      current_.push_back(hash);
    }
  }

  void end_file() {
    std::ranges::sort(current_);
    const auto added = earlier_.insert(earlier_.end(), current_.begin(), current_.end());
    std::ranges::inplace_merge(earlier_, added);
    current_.clear();
  }

  [[nodiscard]] std::size_t repeats() const { return repeats_; }
  [[nodiscard]] const std::string& first_repeat() const { return first_repeat_; }

 private:
  static constexpr std::size_t most_remembered = 200'000;

  std::vector<std::size_t> earlier_;
  std::vector<std::size_t> current_;
  std::size_t repeats_ = 0;
  std::string first_repeat_;
};

}  // namespace unknot::tool::logs
