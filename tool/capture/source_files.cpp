#include "capture/source_files.hpp"

#include <algorithm>
#include <sstream>

#include <unknot/error.hpp>

#include "sql/tags.hpp"
#include "system/repository.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t lines_each_side = 2;
constexpr std::size_t longest_source_line = 400;
constexpr std::size_t longest_name = 1'000;
constexpr std::size_t most_frames = 12;

std::vector<std::string> lines_in_file(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  try {
    std::error_code absent;
    std::istringstream text{std::filesystem::is_regular_file(path, absent) ? load_text_file(path)
                                                                           : ""};
    for (std::string line; std::getline(text, line);) {
      lines.push_back(line.substr(0, longest_source_line));
    }
  } catch (const UsageError&) {
    return {};  // a finding can still name the line
  }
  return lines;
}

}  // namespace

SourceFiles::SourceFiles(std::vector<std::filesystem::path> libraries)
    : root_(project_root()), libraries_(std::move(libraries)) {}

SharedSite SourceFiles::site_of(const std::vector<Frame>& frames, const std::string& test) {
  return site_among(frames, test, false);
}

SharedSite SourceFiles::site_in_tags(std::string_view sql) {
  const CodeLine tagged = tagged_line(sql);
  return site_among({{tagged.file, tagged.line, tagged.function}}, "", true);
}

SharedSite SourceFiles::site_among(const std::vector<Frame>& frames, const std::string& test,
                                   bool is_tag) {
  CallSite site{.test = test.substr(0, longest_name)};
  for (const Frame& frame : frames) {
    const SharedLine line = site.stack.size() < most_frames ? line_of(frame, is_tag) : nullptr;
    // A callback written on its caller's line adds nothing.
    if (line && (site.stack.empty() || site.stack.back()->place() != line->place())) {
      site.stack.push_back(line);
    }
  }
  if (site.stack.empty() && site.test.empty()) {
    return nullptr;
  }
  SharedSite& shared = sites_[site];
  shared = shared ? shared : std::make_shared<CallSite>(std::move(site));
  return shared;
}

SharedLine SourceFiles::line_of(const Frame& frame, bool is_tag) {
  if (frame.path.empty() || frame.path.size() > longest_name || frame.line == 0) {
    return nullptr;
  }
  const auto [known, is_new] = lines_.try_emplace(frame);
  if (!is_new) {
    return known->second;
  }
  if (!files_.contains(frame.path)) {
    files_[frame.path] = file_at(frame.path, is_tag);
  }
  const File& file = files_[frame.path];
  if (file.is_library) {
    return nullptr;
  }
  CodeLine code{file.name, frame.line, frame.function.substr(0, longest_name)};
  if (frame.line <= file.lines.size()) {
    code.excerpt_start = frame.line - std::min(frame.line - 1, lines_each_side);
    const std::size_t last = std::min(frame.line + lines_each_side, file.lines.size());
    for (std::size_t number = code.excerpt_start; number <= last; ++number) {
      code.excerpt.push_back(file.lines[number - 1]);
    }
  }
  return known->second = std::make_shared<CodeLine>(std::move(code));
}

SourceFiles::File SourceFiles::file_at(const std::string& name, bool is_tag) const {
  std::error_code absent;
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(name, absent), absent);
  const bool is_here = std::filesystem::exists(path, absent);
  // A tag is only text in a statement, so it does not get a file outside the project into a report.
  const bool may_read = !is_tag || is_within(path, root_);
  return {.name = is_here || name.starts_with('/') ? path_in_project(path, root_).string() : name,
          .is_library = std::ranges::any_of(
              libraries_, [&](const auto& library) { return is_within(path, library); }),
          .lines = may_read ? lines_in_file(path) : std::vector<std::string>{}};
}

}  // namespace unknot::tool
