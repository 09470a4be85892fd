// Turns the locks that a caller wants into requests in lock order, and runs them in one round trip.
#pragma once

#include <source_location>

#include <unknot/lock_set.hpp>

#include "transaction/state.hpp"

namespace unknot::detail {

LockedSet take_in_order(TransactionState& state, const WantedLocks& wanted, Wait wait,
                        std::source_location where);

}  // namespace unknot::detail
