#include "capture/preloads.hpp"

#include <cstdlib>

#include <fcntl.h>

#include "preload_files.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

/// RUBYOPT cannot quote a path, and PYTHONPATH cannot hold a colon.
std::filesystem::path plain_temporary_folder() {
  const std::string chosen = temporary_folder();
  return chosen.find_first_of(" \t\n:\"\\") == std::string::npos ? chosen : "/tmp";
}

void put_first(ProcessOptions& process, const char* variable, const std::string& own,
               char separator) {
  const char* inherited = process.unset.contains(variable) ? nullptr : std::getenv(variable);
  std::string& value =
      process.environment.try_emplace(variable, inherited != nullptr ? inherited : "")
          .first->second;
  value = value.empty() ? own : own + separator + value;
}

}  // namespace

Preloads::Preloads(const std::vector<std::filesystem::path>& code)
    : cleanup_([this] { folder_ = make_private_directory(plain_temporary_folder()); },
               [this] { std::filesystem::remove_all(folder_); }) {
  using std::filesystem::perms;
  for (const std::filesystem::path& folder : code) {
    code_ += (code_.empty() ? "" : "\n") + folder.string();
  }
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

void Preloads::add_to(ProcessOptions& process) const {
  const std::string base = folder_;
  process.environment["UNKNOT_NOTES"] = base + "/notes";
  process.environment["UNKNOT_CODE"] = code_;
  put_first(process, "NODE_OPTIONS", "--require=" + base + "/node/preload.cjs", ' ');
  put_first(process, "PYTHONPATH", base + "/python", ':');
  put_first(process, "RUBYOPT", "-r" + base + "/ruby/preload.rb", ' ');
}

FileDescriptor Preloads::open_notes() const {
  FileDescriptor file{open((folder_ / "notes").c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) {
    throw_errno("cannot read the preloads' notes");
  }
  return file;
}

}  // namespace unknot::tool
