// A submitted transfer on its way through the batcher.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <source_location>
#include <variant>
#include <vector>

#include "pg/deadline.hpp"
#include "transfers/order.hpp"

namespace unknot::detail {

struct Ticket {
  Order order;
  pg::Deadline deadline;
  std::source_location where;
  bool caller_blocks = false;
  std::variant<std::promise<TransferResult>, std::promise<MultiLegResult>> answer;
  /// It was in a COMMIT whose answer was lost, and the journal has not been read since.
  bool in_doubt = false;
  /// Why it last had to be put off.
  std::exception_ptr setback{};
};

using Tickets = std::vector<std::unique_ptr<Ticket>>;

/// Takes from the front of `line` up to `most` tickets, and no more than make a write of modest
/// size.
inline Tickets take_group(std::deque<std::unique_ptr<Ticket>>& line, std::size_t most) {
  constexpr std::size_t enough_bytes = 16'000'000;
  Tickets group;
  for (std::size_t bytes = 0; !line.empty() && group.size() < most && bytes < enough_bytes;) {
    bytes += line.front()->order.size_in_bytes();
    group.push_back(std::move(line.front()));
    line.pop_front();
  }
  return group;
}

}  // namespace unknot::detail
