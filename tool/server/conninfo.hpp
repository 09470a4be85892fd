#pragma once

#include <map>
#include <string>

namespace unknot::tool {

/// `conninfo`, in any form that psql takes, as key=value pairs with `changes` applied.
std::string with_settings(const std::string& conninfo, std::map<std::string, std::string> changes);

}  // namespace unknot::tool
