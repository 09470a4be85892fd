// Turns positions in the application's files into call sites, with the text of their lines, so that
// a recording needs no source code later. For one thread at a time.
#pragma once

#include <filesystem>
#include <map>
#include <tuple>

#include "model/call_site.hpp"

namespace unknot::tool {

struct Frame {
  std::string path{};
  std::size_t line = 0;
  std::string function{};

  auto operator<=>(const Frame&) const = default;
};

class SourceFiles {
 public:
  /// Frames in the `libraries`, which are files or folders, are left out.
  explicit SourceFiles(std::vector<std::filesystem::path> libraries = {});

  /// Equal ones are shared. Null if it would say nothing.
  SharedSite site_of(const std::vector<Frame>& frames, const std::string& test);
  SharedSite site_in_tags(std::string_view sql);

 private:
  struct File {
    std::string name{};
    bool is_library = false;
    std::vector<std::string> lines{};
  };

  SharedSite site_among(const std::vector<Frame>& frames, const std::string& test, bool is_tag);
  SharedLine line_of(const Frame& frame, bool is_tag);
  [[nodiscard]] File file_at(const std::string& name, bool is_tag) const;

  std::filesystem::path root_;
  std::vector<std::filesystem::path> libraries_;
  std::map<std::string, File> files_;
  std::map<Frame, SharedLine> lines_;
  std::map<CallSite, SharedSite> sites_;
};

}  // namespace unknot::tool
