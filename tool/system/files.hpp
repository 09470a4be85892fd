#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace unknot::tool {

/// These throw std::system_error, naming the file.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);
/// For its owner alone, from the first byte.
void write_private_file(const std::filesystem::path& path, std::string_view content);

/// TMPDIR, or /tmp if that is unset or empty, as a real path.
std::filesystem::path temporary_folder();
/// A new directory under `parent` that only its owner can enter.
std::filesystem::path make_private_directory(const std::filesystem::path& parent);

}  // namespace unknot::tool
