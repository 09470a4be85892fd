// What a run of transfers does to each account, worked out without knowing the balances.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "transfers/order.hpp"

namespace unknot::detail {

/// One leg of an order, with its accounts' keys as the server prints them.
struct Posting {
  const Order* order;
  std::size_t leg;  ///< counted from 0
  std::string_view from;
  std::string_view to;

  [[nodiscard]] const Decimal& amount() const { return order->legs[leg].amount; }
};

struct Change {
  std::string_view account;
  Decimal delta{};
  /// How far below its opening balance the debits take it at worst. Empty if there is no debit.
  std::optional<Decimal> needed{};
};

struct Changes {
  std::vector<Change> accounts;
  /// For each posting, how far its sender and its recipient then are from their opening balances.
  std::vector<Decimal> senders_so_far;
  std::vector<Decimal> recipients_so_far;
};

Changes net_changes(std::span<const Posting> postings);

}  // namespace unknot::detail
