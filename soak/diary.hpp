// What the clients asked for and were told, in one file that they share. Each line is one write,
// so the file's order is the order in time, and kill -9 loses nothing.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace soak {

class Diary {
 public:
  explicit Diary(const char* path)
      : file_(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {}
  Diary(const Diary&) = delete;
  Diary& operator=(const Diary&) = delete;
  ~Diary() { close(file_); }

  void note(std::string_view kind, std::string_view id, std::string_view event,
            std::string detail) const {
    std::ranges::replace(detail, '\n', ' ');
    const std::string line = fmt::format("{} {} {} {}\n", kind, id, event, detail);
    if (write(file_, line.data(), line.size()) != std::ssize(line)) {
      throw std::runtime_error{"cannot write the diary"};
    }
  }

 private:
  int file_;
};

}  // namespace soak
