// The small programs that the command's interpreters load first, to say which line of code sends
// each statement. They stand in a temporary folder for as long as this object does.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "system/cleanup.hpp"
#include "system/file_descriptor.hpp"

namespace unknot::tool {

class Preloads {
 public:
  Preloads();

  /// For the command. They keep what this program's own environment has in them. The preloads take
  /// the files in `code` for the application's, though they look like a library's.
  [[nodiscard]] std::map<std::string, std::string> variables(
      const std::vector<std::filesystem::path>& code) const;
  /// To read: see notes.hpp.
  [[nodiscard]] FileDescriptor open_notes() const;

 private:
  std::filesystem::path folder_;
  Cleanup cleanup_;
};

}  // namespace unknot::tool
