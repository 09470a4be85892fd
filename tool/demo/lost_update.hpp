// Two withdrawals that each read the balance and save what is left, interleaved by hand.
#pragma once

#include <unknot/decimal.hpp>

#include "demo/classic_deadlock.hpp"

namespace unknot::tool {

struct LostUpdate {
  std::vector<ClassicDeadlock::Step> steps;
  Decimal before;
  Decimal withdrawn;
  Decimal after;
};

/// Leaves the balances as they were.
LostUpdate provoke_lost_update(const std::string& conninfo);

}  // namespace unknot::tool
