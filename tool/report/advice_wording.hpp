// Advice as every format tells it.
#pragma once

#include <string>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

struct Instruction {
  std::string words;  ///< "Before a1 (pay.sql:2), run:"
  std::string sql;    ///< may be empty
};

/// One for each different edit, or for the example.
std::vector<Instruction> instructions_for(const DeadlockCase& found, const Advice& advice);

/// What came of trying it out. Empty if it was not tried.
std::string trial_in_words(const Advice& advice);

}  // namespace unknot::tool
