// What a run of transfers does to each account, worked out without knowing the balances.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "transfers/order.hpp"

namespace unknot::detail {

/// An order, with its accounts' keys as the server prints them.
struct Posting {
  const Order* order;
  std::string_view from;
  std::string_view to;
};

struct Change {
  std::string_view account;
  Decimal delta{};
  /// The least opening balance that covers each debit at its turn. Empty if there is no debit.
  std::optional<Decimal> needed{};
};

std::vector<Change> net_changes(std::span<const Posting> postings);

}  // namespace unknot::detail
