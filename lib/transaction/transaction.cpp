#include <unknot/transaction.hpp>

#include "access.hpp"
#include "transaction/state.hpp"

namespace unknot {

std::vector<Result> Transaction::exec(const Batch& batch) {
  return state_->run_for_caller(detail::Access::statements(batch));
}

void Transaction::after_commit(std::function<void()> callback) {
  state_->after_commit(std::move(callback));
}

int Transaction::attempt() const noexcept {
  return state_->context().number;
}

Result Transaction::exec_bound(detail::Statement statement) {
  std::vector<detail::Statement> statements;
  statements.push_back(std::move(statement));
  return std::move(state_->run_for_caller(std::move(statements)).front());
}

void Transaction::nest(const detail::Work& work, std::source_location where) {
  state_->nest([&] { work(*this); }, where);
}

}  // namespace unknot
