#pragma once

#include <filesystem>

namespace unknot::tool {

/// The directory of the PostgreSQL server's programs: PG_BINDIR, or else the newest installed.
std::filesystem::path find_server_binaries();

}  // namespace unknot::tool
