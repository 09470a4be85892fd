// The rows that a unit needs in order to run again at another moment.
#pragma once

#include "confirm/rows.hpp"

namespace unknot::tool {

/// Fills in the profile's rows and selectors: those that it locked, named or read, their children
/// in the tables that it uses, and the parents of all those.
void add_neighbourhood(Connection& control, FoundRows locked,
                       const std::vector<std::string>& search_path, Profile& profile);

}  // namespace unknot::tool
