// Runs locking statements under a Wait, and leaves the transaction's own timeouts as they were.
#pragma once

#include <vector>

#include <unknot/wait.hpp>

#include "transaction/state.hpp"

namespace unknot::detail {

/// For the calls that have no way to report what they left out.
void require_not_skipping(Wait wait, std::source_location where);

/// A timeout counts from `since`. Sharing it among several statements takes the snapshot.
std::vector<Result> run_waiting(TransactionState& state, Wait wait,
                                std::vector<Statement> statements, const Explain& explain = {},
                                pg::Deadline since = pg::Clock::now());

}  // namespace unknot::detail
