// A transaction whose own code sends a statement on another connection. Requests that merely run
// side by side look much the same, so it takes evidence to tell the two apart.
#pragma once

#include "analysis/units.hpp"

namespace unknot::tool {

struct SecondConnection {
  const Statement* before = nullptr;  ///< the transaction's own last statement
  const Statement* nested = nullptr;
  std::size_t times = 0;
};

std::vector<SecondConnection> find_second_connections(const Workload& workload);

/// Whether it is a transaction of the application that spans several round trips, and was not
/// rolled back on purpose, as a test's wrapper is.
bool can_stall(const Unit& unit);

}  // namespace unknot::tool
