#include <unknot/borrowed.hpp>

#include "access.hpp"
#include "order/validator.hpp"
#include "pg/borrowed_channel.hpp"
#include "transaction/state.hpp"

namespace unknot {

struct BorrowedTransaction::Parts {
  Parts(std::unique_ptr<pg::Channel> borrowed, BorrowOptions given, std::source_location where)
      : channel(std::move(borrowed)),
        options(std::move(given)),
        state(*channel, {.operation = options.name,
                         .observer = options.observer.get(),
                         .order = &detail::Access::state(options.lock_order),
                         .validation = options.validation}),
        transaction(detail::Access::transaction(state)) {
    detail::require_listener(options.validation, options.observer.get(), where);
  }

  std::unique_ptr<pg::Channel> channel;
  BorrowOptions options;
  detail::TransactionState state;
  Transaction transaction;
};

BorrowedTransaction::BorrowedTransaction(pg_conn* connection, BorrowOptions options,
                                         std::source_location where)
    : parts_(std::make_unique<Parts>(pg::borrow_channel(connection, where), std::move(options),
                                     where)) {}

BorrowedTransaction::BorrowedTransaction(std::unique_ptr<detail::ForeignTransaction> foreign,
                                         BorrowOptions options, std::source_location where)
    : parts_(std::make_unique<Parts>(pg::borrow_channel(std::move(foreign), where),
                                     std::move(options), where)) {}

BorrowedTransaction::~BorrowedTransaction() = default;

BorrowedTransaction::operator Transaction&() {
  return parts_->transaction;
}

}  // namespace unknot
