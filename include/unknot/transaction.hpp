// An open transaction, as transact() hands it to a callable. For one thread at a time, and valid
// only until the callable returns. BorrowedTransaction makes one of a transaction of your own.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/callable.hpp>
#include <unknot/result.hpp>

namespace unknot {

class Transaction;

namespace detail {

class TransactionState;
using Work = std::function<void(Transaction&)>;

template <class Callable>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<Callable&, Transaction&>>;

/// Hands `callable` to `run` with its type erased, and returns what its last call returned.
template <class Callable, class Run>
ResultOf<Callable> returning(Callable& callable, const Run& run) {
  if constexpr (std::is_void_v<ResultOf<Callable>>) {
    run([&](Transaction& tx) { std::invoke(callable, tx); });
  } else {
    std::optional<ResultOf<Callable>> value;
    run([&](Transaction& tx) { value.emplace(std::invoke(callable, tx)); });
    return std::move(value).value();
  }
}

}  // namespace detail

class Transaction {
 public:
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() = default;

  /// Runs one statement, with `values` bound to $1, $2 and so on. After a server error the
  /// transaction cannot commit, caught or not; use savepoint() to carry on past one.
  template <Bindable... Values>
  Result exec(Sql sql, const Values&... values) {
    return exec_bound(detail::bind(sql, values...));
  }

  /// Runs a batch in one round trip.
  std::vector<Result> exec(const Batch& batch);

  /// Runs `callable` under a savepoint and returns its value. If it throws, its changes, locks and
  /// callbacks are undone and the exception passes on for you to catch. A deadlock, serialization
  /// failure, lost connection, cancel or passed deadline fails the whole transaction all the same.
  template <detail::RunsToItsEnd<Transaction&> Callable>
  detail::ResultOf<Callable> savepoint(
      Callable&& callable, std::source_location where = std::source_location::current()) {
    return detail::returning(callable, [&](const detail::Work& work) { nest(work, where); });
  }

  /// Runs `callback` once if this attempt commits, after the connection has gone back to the pool.
  /// Capture by value: the callable's locals are gone by then.
  void after_commit(std::function<void()> callback);
  template <detail::Coroutine Callback>
  void after_commit(Callback coroutine) = delete;  // nothing would resume a coroutine

  /// Which run of the callable this is, counted from 1.
  [[nodiscard]] int attempt() const noexcept;

 private:
  friend struct detail::Access;
  explicit Transaction(detail::TransactionState& state) : state_(&state) {}
  Result exec_bound(detail::Statement statement);
  void nest(const detail::Work& work, std::source_location where);

  detail::TransactionState* state_;
};

}  // namespace unknot
