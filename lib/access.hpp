// The private parts of the public classes, for the library alone.
#pragma once

#include <memory>
#include <source_location>
#include <utility>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/lock_set.hpp>
#include <unknot/pool.hpp>
#include <unknot/result.hpp>
#include <unknot/transaction.hpp>

namespace unknot::detail {

struct Access {
  static int nth_exec(FailAt point) { return point.nth_exec_; }
  static Result result(std::shared_ptr<pg_result> handle, std::source_location where,
                       std::uint64_t affected_rows = 0) {
    return Result{std::move(handle), where, affected_rows};
  }
  static pg_result* handle(const Result& result) { return result.handle_.get(); }

  static const std::vector<Statement>& statements(const Batch& batch) { return batch.statements_; }

  static Connection connection(pg::SessionHandle session) { return Connection{std::move(session)}; }
  static pg::SessionPool& sessions(Pool& pool) { return *pool.sessions_; }

  static const WantedLocks& wanted(const LockSet& locks) { return locks.wanted_; }
  static OrderState& state(const LockOrder& order) { return *order.state_; }

  static Transaction transaction(TransactionState& state) { return Transaction{state}; }
  static TransactionState& state(Transaction& tx) { return *tx.state_; }
};

}  // namespace unknot::detail
