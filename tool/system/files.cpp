#include "system/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include <fcntl.h>
#include <sys/stat.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool {

std::string read_file(const std::filesystem::path& path) {
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) {
    throw_errno("cannot read " + path.string());
  }
  if (std::filesystem::is_directory(path)) {
    errno = EISDIR;
    throw_errno("cannot read " + path.string());
  }
  return file.read_all();
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file{path, std::ios::binary};
  if (!(file << content << std::flush)) {
    throw_errno("cannot write " + path.string());
  }
}

void write_private_file(const std::filesystem::path& path, std::string_view content) {
  const FileDescriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  // A device or a pipe, such as /dev/stdout, is not ours to change.
  if (file.get() < 0 || (std::filesystem::is_regular_file(path) && fchmod(file.get(), 0600) != 0)) {
    throw_errno("cannot write " + path.string());
  }
  write_file(path, content);
}

std::filesystem::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::error_code error;
  std::filesystem::path real = std::filesystem::canonical(folder, error);
  if (error) {
    throw std::system_error{error, "cannot use " + folder + " as TMPDIR"};
  }
  return real;
}

std::filesystem::path make_private_directory(const std::filesystem::path& parent) {
  std::string path = parent / "unknot-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw_errno("cannot make a directory in " + parent.string());
  }
  return path;
}

}  // namespace unknot::tool
