// SQL that may lead out of its database. It may stand inside a string, where no parser sees it.
#pragma once

#include <string>

namespace unknot::tool {

// In the syntax that PostgreSQL and POSIX share. What follows PROGRAM or TO is a quote, or a
// placeholder of format().
inline constexpr const char* copy_to_host_pattern =
    R"((^|[^[:alnum:]_])((to|from)[[:space:]]+program|)"
    R"(copy[[:space:]]*(\([^;]*\)|'[^;]*'|[[:space:]][^[:space:];]+([[:space:]]*\([^;]*\))?))"
    R"([[:space:]]*to)[[:space:]]*(e?'|%|\$))";

/// Whether the text has a COPY that runs a program or writes a file.
bool has_copy_to_host(const std::string& text);

/// Whether it creates a foreign server, or installs dblink.
bool defines_a_way_out(const std::string& text);

}  // namespace unknot::tool
