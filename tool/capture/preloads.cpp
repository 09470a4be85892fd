#include "capture/preloads.hpp"

#include <cstdlib>

#include <fcntl.h>

#include "preload_files.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

/// RUBYOPT cannot quote a path, and PYTHONPATH cannot hold a colon.
std::filesystem::path plain_temporary_folder() {
  const std::string chosen = std::filesystem::canonical(std::filesystem::temp_directory_path());
  return chosen.find_first_of(" \t\n:\"\\") == std::string::npos ? chosen : "/tmp";
}

std::string before_inherited(const char* variable, const std::string& own, char separator) {
  const char* inherited = std::getenv(variable);
  return inherited != nullptr && *inherited != '\0' ? own + separator + inherited : own;
}

}  // namespace

Preloads::Preloads()
    : cleanup_([this] { folder_ = make_private_directory(plain_temporary_folder()); },
               [this] { std::filesystem::remove_all(folder_); }) {
  using std::filesystem::perms;
  write_private_file(folder_ / "notes", "");
  // An interpreter that the command starts as another user fails if it cannot read its preload.
  const auto let_all_read = [](const std::filesystem::path& path) {
    std::filesystem::permissions(path, perms::owner_all | perms::group_read | perms::group_exec |
                                           perms::others_read | perms::others_exec);
  };
  for (const auto& [name, text] : preload_files) {
    const std::filesystem::path path = folder_ / name;
    std::filesystem::create_directory(path.parent_path());
    write_file(path, text);
    let_all_read(path);
    let_all_read(path.parent_path());
  }
  let_all_read(folder_);
}

std::map<std::string, std::string> Preloads::variables(
    const std::vector<std::filesystem::path>& code) const {
  std::string folders;
  for (const std::filesystem::path& folder : code) {
    folders += (folders.empty() ? "" : "\n") + folder.string();
  }
  const std::string base = folder_;
  return {{"UNKNOT_NOTES", base + "/notes"},
          {"UNKNOT_CODE", folders},
          {"NODE_OPTIONS",
           before_inherited("NODE_OPTIONS", "--require=" + base + "/node/preload.cjs", ' ')},
          {"PYTHONPATH", before_inherited("PYTHONPATH", base + "/python", ':')},
          {"RUBYOPT", before_inherited("RUBYOPT", "-r" + base + "/ruby/preload.rb", ' ')}};
}

FileDescriptor Preloads::open_notes() const {
  FileDescriptor file{open((folder_ / "notes").c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) {
    throw_errno("cannot read the preloads' notes");
  }
  return file;
}

}  // namespace unknot::tool
