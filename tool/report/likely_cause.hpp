// A guess at a deadlock's mechanism, from nothing but the statements that wait.
#pragma once

#include <string>

#include "model/deadlock.hpp"

namespace unknot::tool {

struct LikelyCause {
  std::string cause;
  std::string remedy;
};

LikelyCause likely_cause(const DeadlockCase& found);

}  // namespace unknot::tool
