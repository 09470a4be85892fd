#include "server/binaries.hpp"

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::tool {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_supported = 14;

/// 0 if the directory holds no server that runs.
int major_version(const fs::path& directory) {
  std::error_code unreadable;
  if (!fs::exists(directory / "initdb", unreadable) ||
      !fs::exists(directory / "pg_ctl", unreadable)) {
    return 0;
  }
  Pipe pipe;
  try {
    const Process postgres{
        {.command = {directory / "postgres", "--version"}, .output = pipe.writer.get()}};
    pipe.writer.close();
    std::istringstream words{pipe.reader.read_all()};  // postgres (PostgreSQL) 15.4
    std::string skipped;
    int major = 0;
    words >> skipped >> skipped >> major;
    return major;
  } catch (const LaunchError&) {
    return 0;
  }
}

std::vector<fs::path> candidates() {
  std::vector<fs::path> directories;
  const char* path = std::getenv("PATH");
  std::istringstream entries{path != nullptr ? path : ""};
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (entry.starts_with('/')) {
      directories.emplace_back(entry);
    }
  }
  std::error_code absent;
  for (const auto& version : fs::directory_iterator{"/usr/lib/postgresql", absent}) {
    directories.push_back(version.path() / "bin");
  }
  for (const auto& entry : fs::directory_iterator{"/usr", absent}) {
    if (entry.path().filename().string().starts_with("pgsql-")) {  // Red Hat's layout
      directories.push_back(entry.path() / "bin");
    }
  }
  return directories;
}

}  // namespace

fs::path find_server_binaries() {
  if (const char* chosen = std::getenv("PG_BINDIR"); chosen != nullptr && *chosen != '\0') {
    if (major_version(chosen) < oldest_supported) {
      throw UsageError{{.message = fmt::format("PG_BINDIR ({}) holds no PostgreSQL {} or later",
                                               chosen, oldest_supported),
                        .hint = "Point it at the directory with initdb, pg_ctl and postgres."}};
    }
    return fs::absolute(chosen);
  }

  fs::path newest;
  int newest_version = oldest_supported - 1;
  for (const fs::path& directory : candidates()) {
    if (const int version = major_version(directory); version > newest_version) {
      newest = directory;
      newest_version = version;
    }
  }
  if (newest.empty()) {
    throw Error{{.message = fmt::format(
                     "no PostgreSQL server {} or later is installed: run `apt-get install "
                     "postgresql`, or set PG_BINDIR, or pass -d",
                     oldest_supported)}};
  }
  return fs::canonical(newest / "postgres").parent_path();  // PATH may hold only links
}

}  // namespace unknot::tool
