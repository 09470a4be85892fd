#include "system/file_descriptor.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace unknot::tool {

void FileDescriptor::close() {
  if (fd_ >= 0) {
    ::close(std::exchange(fd_, -1));
  }
}

std::string FileDescriptor::read_some() const {
  std::array<char, 16'384> buffer;  // NOLINT(*-member-init): read() fills it
  const ssize_t size = TEMP_FAILURE_RETRY(read(fd_, buffer.data(), buffer.size()));
  return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

std::string FileDescriptor::read_all() const {
  std::string all;
  for (std::string some = read_some(); !some.empty(); some = read_some()) {
    all += some;
  }
  return all;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_errno("cannot make a pipe");
  }
  reader = FileDescriptor{ends[0]};
  writer = FileDescriptor{ends[1]};
}

void reserve_standard_files() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number.
    const int wrong_way = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", wrong_way) != fd) {
      throw_errno("cannot open /dev/null in place of a closed standard file");
    }
  }
}

void throw_errno(const std::string& what) {
  throw std::system_error{errno, std::generic_category(), what};
}

}  // namespace unknot::tool
