// The retry loop behind transact(), transact_once() and the transfer batcher.
#pragma once

#include <functional>
#include <source_location>

#include <unknot/transact.hpp>

#include "pg/deadline.hpp"
#include "transaction/state.hpp"

namespace unknot::detail {

/// Throws UsageError if this thread is inside a callable on `pool`.
void require_outside_transaction(Pool& pool, std::string_view call, std::string_view hint,
                                 std::source_location where);

/// When the options' deadline falls, counted from now. Refuses bad options.
pg::Deadline start_clock(const TransactOptions& options, std::source_location where);

/// Asked after the answer to COMMIT was lost. True: it committed. False: it did not, and never
/// will. Throws OutcomeUnknown if there is no telling.
using Settle = std::function<bool(const OutcomeUnknown&)>;

void run_with_retries(Pool& pool, const TransactOptions& options, pg::Deadline deadline,
                      const Work& work, std::source_location where, const Settle& settle = {});

}  // namespace unknot::detail
