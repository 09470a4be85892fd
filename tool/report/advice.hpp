#pragma once

#include <string>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

struct Advice {
  std::string text;
  std::string sql;  ///< may be empty
};

/// How to remove this deadlock, chosen by its mechanism.
std::vector<Advice> advise(const DeadlockCase& found);

}  // namespace unknot::tool
