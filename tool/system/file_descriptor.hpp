#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace unknot::tool {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() { close(); }

  [[nodiscard]] int get() const { return fd_; }
  void close();

  /// Blocks for at least one byte. Empty at the end, or on an error.
  [[nodiscard]] std::string read_some() const;
  [[nodiscard]] std::string read_all() const;

 private:
  int fd_ = -1;
};

/// Both ends close on exec.
struct Pipe {
  Pipe();
  FileDescriptor reader;
  FileDescriptor writer;
};

/// Keeps a socket from getting the number of a closed standard file, and with it what is printed.
/// Using such a file still fails. Call it before anything is opened.
void reserve_standard_files();

/// Throws std::system_error for errno.
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace unknot::tool
