// A submitted transfer on its way through the batcher.
#pragma once

#include <future>
#include <memory>
#include <source_location>
#include <vector>

#include "pg/deadline.hpp"
#include "transfers/order.hpp"

namespace unknot::detail {

struct Ticket {
  Order order;
  pg::Deadline deadline;
  std::source_location where;
  bool caller_blocks = false;
  std::promise<TransferResult> answer{};
  /// It was in a COMMIT whose answer was lost, and the journal has not been read since.
  bool in_doubt = false;
  /// Why it last had to be put off.
  std::exception_ptr setback{};
};

using Tickets = std::vector<std::unique_ptr<Ticket>>;

}  // namespace unknot::detail
