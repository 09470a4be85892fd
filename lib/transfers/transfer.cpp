#include <array>
#include <ostream>

#include <fmt/core.h>

#include <unknot/transfer.hpp>

#include "access.hpp"
#include "transfers/ledger.hpp"
#include "values/random.hpp"

namespace unknot {
namespace {

using detail::Ledger;
using detail::Order;

MultiLegResult apply_order(detail::TransactionState& state, const Ledger& ledger,
                           const Order& order, std::source_location where) {
  // If a rival takes the id between the read and the write, the second reading shows it.
  for (int reading = 0; reading < 2; ++reading) {
    detail::Book book = ledger.open(state, std::array{&order}, Wait::forever(), where);
    const detail::Verdict verdict = book.judge(order);
    if (const auto* unusable = std::get_if<detail::Unusable>(&verdict)) {
      throw Ledger::unusable_balance(*unusable, where);
    }
    if (book.postings().empty() ||
        state.run_one(ledger.write(book.postings(), detail::OnTakenId::write_nothing, where))
            .value<bool>()) {
      return std::get<MultiLegResult>(verdict);
    }
  }
  throw Ledger::write_refused(where);
}

}  // namespace

std::string_view to_string(TransferOutcome outcome) {
  constexpr std::array<std::string_view, 10> names{
      "applied",          "already_applied", "insufficient_funds", "unknown_account",
      "same_account",     "key_reused",      "invalid_amount",     "currency_mismatch",
      "unknown_transfer", "already_reversed"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::ostream& operator<<(std::ostream& out, TransferOutcome outcome) {
  return out << to_string(outcome);
}

TransferResult transfer(Transaction& tx, const Accounts& accounts, Transfer request,
                        std::source_location where) {
  return static_cast<TransferResult&&>(
      transfer_legs(tx, accounts, detail::as_one_leg(std::move(request)), where));
}

MultiLegResult transfer_legs(Transaction& tx, const Accounts& accounts, MultiLegTransfer request,
                             std::source_location where) {
  detail::TransactionState& state = detail::Access::state(tx);
  const Order order =
      Order::accept(std::move(request), accounts.require_id, detail::random_int64(), where);
  return apply_order(state, *Ledger::of(state, accounts, where), order, where);
}

MultiLegResult reverse_transfer(Transaction& tx, const Accounts& accounts, Reversal request,
                                std::source_location where) {
  detail::TransactionState& state = detail::Access::state(tx);
  const auto ledger = Ledger::of(state, accounts, where);
  std::vector<Leg> legs = ledger->legs_to_reverse(state, request.reverses, where);
  if (legs.empty()) {
    return {{.outcome = TransferOutcome::unknown_transfer,
             .id = std::move(request.id),
             .reason = fmt::format("this table and these columns have no transfer {}",
                                   request.reverses)}};
  }
  Order order = Order::accept({std::move(legs), std::move(request.id), std::move(request.metadata)},
                              accounts.require_id, detail::random_int64(), where);
  order.reverses = std::move(request.reverses);
  return apply_order(state, *ledger, order, where);
}

}  // namespace unknot
