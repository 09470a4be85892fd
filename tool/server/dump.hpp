// pg_dump and pg_restore.
#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

enum class DumpFormat { archive, script };

/// Without unknot's own schema. Throws Error with pg_dump's words.
std::string dump_database(const std::string& conninfo, DumpFormat format);

/// Goes on past errors, and returns what pg_restore said of them.
std::string restore_database(const std::string& conninfo, std::string_view archive);

}  // namespace unknot::tool
