#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

namespace unknot::tool {

/// Silent for short work. On a terminal it keeps to one line, which it clears at the end.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { std::cerr << (on_terminal_ ? "\x1b[K" : ""); }

  void show(const std::string& stage) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_) {
      next_ = now + std::chrono::seconds{on_terminal_ ? 1 : 5};
      std::cerr << fmt::format("After {} s: {}", (now - start_) / std::chrono::seconds{1}, stage)
                << (on_terminal_ ? "\x1b[K\r" : "\n");
    }
  }

  /// `total` is 0 if it is not known.
  void show_bytes(std::uint64_t done, std::uint64_t total) {
    constexpr std::uint64_t width = 30;
    const std::string megabytes = fmt::format("{} MB read", done / 1'000'000);
    const std::uint64_t filled = total == 0 ? 0 : std::min(done, total) * width / total;
    show(total == 0 ? megabytes
                    : fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, megabytes));
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_ = start_ + std::chrono::seconds{on_terminal_ ? 1 : 2};
};

}  // namespace unknot::tool
