// The small programs that the command's interpreters load first, to say which line of code sends
// each statement. They stand in a temporary folder for as long as this object does.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "system/cleanup.hpp"
#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::tool {

class Preloads {
 public:
  /// They take the files in `code` for the application's, though those look like a library's.
  explicit Preloads(const std::vector<std::filesystem::path>& code);

  /// Puts them before whatever the process would have had in the same variables.
  void add_to(ProcessOptions& process) const;
  /// To read: see notes.hpp.
  [[nodiscard]] FileDescriptor open_notes() const;

 private:
  std::string code_;
  std::filesystem::path folder_;
  Cleanup cleanup_;
};

}  // namespace unknot::tool
