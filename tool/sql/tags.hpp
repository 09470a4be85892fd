#pragma once

#include <map>
#include <string>
#include <string_view>

namespace unknot::tool {

/// The key='value' pairs that sqlcommenter puts in comments.
std::map<std::string, std::string> comment_tags(std::string_view sql);

}  // namespace unknot::tool
