// Two opposite transfers, interleaved by hand until the server reports their deadlock.
#pragma once

#include <string>
#include <vector>

#include <unknot/error.hpp>

namespace unknot::tool {

struct ClassicDeadlock {
  struct Step {
    std::string session;
    std::string sql;
    std::string effect;
  };
  std::vector<Step> steps;
  std::string victim;
  Error::Fields error;
};

/// Leaves the balances as they were.
ClassicDeadlock provoke_deadlock(const std::string& conninfo);

}  // namespace unknot::tool
