#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/call_site.hpp"

namespace unknot::tool {

/// The key='value' pairs that sqlcommenter puts in comments.
std::map<std::string, std::string> comment_tags(std::string_view sql);

/// From sqlcommenter's `file` and `line`, or Rails's `source_location`. Its line is 0 if they lack.
CodeLine tagged_line(std::string_view sql);

}  // namespace unknot::tool
