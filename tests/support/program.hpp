// Runs programs as a user would, and keeps what they print.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::test {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

/// Removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file in the directory, and returns its path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

struct Finished {
  int status;
  std::string output;
  std::string errors;
};

class Running {
 public:
  explicit Running(tool::ProcessOptions options);

  /// Throws if the program is still running after `limit`.
  Finished finish(std::chrono::minutes limit = std::chrono::minutes{2});
  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;
  tool::Process& process() { return process_; }

 private:
  [[nodiscard]] tool::ProcessOptions redirected(tool::ProcessOptions options) const;

  Words command_;
  TemporaryDirectory directory_;
  tool::FileDescriptor output_;
  tool::FileDescriptor errors_;
  tool::Process process_;
};

/// False for a zombie too.
bool is_running(pid_t pid);

Words unknot_command(Words arguments);
Finished run_unknot(Words arguments, Environment environment = {});

}  // namespace unknot::test
