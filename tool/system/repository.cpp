#include "system/repository.hpp"

#include <algorithm>

namespace unknot::tool {

std::optional<std::filesystem::path> repository_around(std::filesystem::path folder) {
  for (std::error_code unreadable; folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::filesystem::exists(folder / ".git", unreadable)) {
      return folder;
    }
  }
  return std::nullopt;
}

std::filesystem::path project_root() {
  const std::filesystem::path here = std::filesystem::current_path();
  return repository_around(here).value_or(here);
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::filesystem::path path_in_project(const std::filesystem::path& file,
                                      const std::filesystem::path& root) {
  const auto base = is_within(file, root) ? root : repository_around(file.parent_path());
  return base ? file.lexically_relative(*base) : file;
}

}  // namespace unknot::tool
