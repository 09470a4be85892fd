#include "cli/saved_recordings.hpp"

#include <filesystem>

#include <unknot/connection.hpp>

#include "recording/file.hpp"
#include "sql/write_spec.hpp"
#include "system/files.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view saved_note =
    "A finding of unknot record. It holds real values from the database.\n"
    "Run it with `unknot replay` or isolationtester, in an empty database.";

}  // namespace

Recording load_recordings(const std::vector<std::string>& files) {
  Recording recording;
  for (const std::string& file : files) {
    append(recording, load_recording(file));
  }
  return recording;
}

void create_roles(const std::string& server, const std::set<std::string>& roles) {
  Connection connection{server};
  for (const std::string& role : roles) {
    if (connection.exec("SELECT FROM pg_roles WHERE rolname::text = $1", role).empty()) {
      connection.exec("CREATE ROLE " + detail::quote_identifier(role));
    }
  }
}

std::string save_reproduction(const Analysis& analysis, const std::string& id,
                              const std::string& folder) {
  const auto spec = analysis.reproductions.find(id);
  if (spec == analysis.reproductions.end()) {
    return "";
  }
  std::filesystem::create_directories(folder);
  const std::filesystem::path path = std::filesystem::path{folder} / (id + ".spec");
  write_private_file(path, write_spec(spec->second, saved_note));
  return path;
}

}  // namespace unknot::tool
