#pragma once

#include <chrono>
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

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_ = start_ + std::chrono::seconds{2};
};

}  // namespace unknot::tool
