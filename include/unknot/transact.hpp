// Runs a callable in a transaction, again and again if need be, until it commits. The callable must
// be safe to run more than once: hand results back as its return value, and put effects on the
// outside world in Transaction::after_commit().
#pragma once

#include <chrono>
#include <concepts>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>

#include <unknot/pool.hpp>
#include <unknot/transaction.hpp>

namespace unknot {

enum class Isolation { server_default, read_committed, repeatable_read, serializable };

struct TransactOptions {
  /// What the observer calls this operation.
  std::string name{};
  Isolation isolation = Isolation::server_default;
  bool read_only = false;
  /// Bounds each single wait for a lock.
  std::optional<std::chrono::milliseconds> lock_timeout{};
  /// Bounds the whole call: the wait for a connection, locks, retries and COMMIT.
  std::optional<std::chrono::milliseconds> deadline{};
  int max_attempts = 10;
  /// Also reruns on LockTimeout and LockNotAvailable.
  bool retry_busy_locks = false;
  /// The pause after a failed attempt starts here and doubles up to max_backoff. Jitter takes off
  /// up to half: by default 5-10 ms, then 10-20 ms, and at most 4.3 s over ten attempts.
  std::chrono::milliseconds first_backoff{10};
  std::chrono::milliseconds max_backoff{1500};
  /// Ends the call with Cancelled, wherever the deadline would. A commit that got there first
  /// stands.
  std::stop_token cancel{};
};

namespace detail {
void run_transaction(Pool& pool, const TransactOptions& options, const Work& work,
                     std::source_location where);
}

/// Returns what `callable` returned in the attempt that committed. Reruns on a deadlock, a
/// serialization failure or a connection lost before COMMIT; any other exception rolls back and
/// passes on. If the answer to COMMIT is lost it throws OutcomeUnknown: see transact_once().
template <detail::RunsToItsEnd<Transaction&> Callable>
detail::ResultOf<Callable> transact(Pool& pool, const TransactOptions& options, Callable&& callable,
                                    std::source_location where = std::source_location::current()) {
  return detail::returning(callable, [&](const detail::Work& work) {
    detail::run_transaction(pool, options, work, where);
  });
}

template <detail::RunsToItsEnd<Transaction&> Callable>
detail::ResultOf<Callable> transact(Pool& pool, Callable&& callable,
                                    std::source_location where = std::source_location::current()) {
  return unknot::transact(pool, TransactOptions{}, callable, where);
}

}  // namespace unknot
