#pragma once

#include <filesystem>
#include <optional>

namespace unknot::tool {

/// The nearest folder, from this one upwards, that is the root of a git repository.
std::optional<std::filesystem::path> repository_around(std::filesystem::path folder);

/// The repository of the working directory, or else the working directory.
std::filesystem::path project_root();

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// An absolute path, made relative to `root` or else to its own repository, if it is in either.
std::filesystem::path path_in_project(const std::filesystem::path& file,
                                      const std::filesystem::path& root);

}  // namespace unknot::tool
