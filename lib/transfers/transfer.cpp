#include <array>
#include <ostream>

#include <unknot/transfer.hpp>

#include "access.hpp"
#include "transfers/ledger.hpp"
#include "values/random.hpp"

namespace unknot {

std::string_view to_string(TransferOutcome outcome) {
  constexpr std::array<std::string_view, 7> names{
      "applied",      "already_applied", "insufficient_funds", "unknown_account",
      "same_account", "key_reused",      "invalid_amount"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::ostream& operator<<(std::ostream& out, TransferOutcome outcome) {
  return out << to_string(outcome);
}

TransferResult transfer(Transaction& tx, const Accounts& accounts, Transfer request,
                        std::source_location where) {
  using detail::Ledger;
  detail::TransactionState& state = detail::Access::state(tx);
  detail::require_id_if_wanted(accounts.require_id, request, where);
  const detail::Order order =
      detail::Order::accept(std::move(request), detail::random_int64(), where);
  const auto ledger = Ledger::of(state, accounts, where);

  // If a rival takes the id between the read and the write, the second reading shows it.
  for (int reading = 0; reading < 2; ++reading) {
    detail::Book book = ledger->open(state, std::array{&order}, Wait::forever(), where);
    const detail::Verdict verdict = book.judge(order);
    if (const auto* unusable = std::get_if<detail::Unusable>(&verdict)) {
      throw Ledger::unusable_balance(*unusable, where);
    }
    if (book.postings().empty() ||
        state.run_one(ledger->write(book.postings(), Ledger::OnTakenId::write_nothing, where))
            .value<bool>()) {
      return std::get<TransferResult>(verdict);
    }
  }
  throw Ledger::write_refused(where);
}

}  // namespace unknot
