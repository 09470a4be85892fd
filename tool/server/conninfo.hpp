#pragma once

#include <map>
#include <string>

namespace unknot::tool {

/// `conninfo`, in any form that psql takes, as key=value pairs with `changes` applied.
std::string with_settings(const std::string& conninfo, std::map<std::string, std::string> changes);
std::string without_setting(const std::string& conninfo, const std::string& keyword);
/// Connects, since it may come from the environment or a service file.
std::string setting_in_effect(const std::string& conninfo, const std::string& keyword);

}  // namespace unknot::tool
