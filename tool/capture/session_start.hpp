#pragma once

#include <string>
#include <vector>

#include <unknot/connection.hpp>

#include "capture/proxy.hpp"

namespace unknot::tool {

using SessionSettings = std::vector<std::pair<std::string, std::string>>;

/// What the start-up parameter "options" sets, read as the server does.
StartupParameters settings_in_options(std::string_view options);

/// The settings that a replay needs to start as this client did, though as another role and in
/// another database.
SessionSettings starting_settings(StartupParameters parameters, Connection& side,
                                  const std::string& database);

}  // namespace unknot::tool
