// A hook for logs and metrics: override what you need and set PoolOptions::observer. Methods are
// called on the thread that runs the transaction, so from several at once, often with locks held.
// The views in an event last only for the call.
#pragma once

#include <chrono>
#include <cstdint>
#include <source_location>
#include <span>
#include <string_view>

#include <unknot/error.hpp>
#include <unknot/key.hpp>

namespace unknot {

struct AttemptEvent {
  std::string_view operation;  ///< TransactOptions::name
  int attempt;                 ///< counted from 1
};

struct RetryEvent {
  std::string_view operation;
  int attempt;  ///< the one that failed
  const Error& cause;
  std::chrono::microseconds delay;
};

enum class LockKind { rows, table, advisory, counter };

struct LockEvent {
  std::string_view operation{};
  LockKind kind = LockKind::rows;
  std::string_view table{};     ///< for rows and tables
  std::span<const Key> keys{};  ///< rows, advisory keys or a counter: those asked for, or gained
  std::string_view mode{};      ///< as PostgreSQL spells it, such as "FOR NO KEY UPDATE"
  std::chrono::microseconds waited{};  ///< from request to answer; zero when asking
  std::source_location where{};
};

struct OrderViolation {
  enum class Kind { declared_order, key_order, upgrade, opposite_orders };

  std::string_view operation;
  Kind kind;
  std::string_view message;
  std::source_location where;    ///< of the offending call
  std::source_location earlier;  ///< of the call that it is at odds with
};

/// Sent when the transaction ends, by commit or rollback.
struct LongHoldEvent {
  std::string_view operation;
  std::chrono::microseconds held;  ///< from the answer to its first statement
  /// The part of that during which no statement was running or on its way.
  std::chrono::microseconds outside_database;
  std::source_location where;  ///< of transact()
};

struct JobEvent {
  enum class Outcome { none, completed, failed, snoozed, interrupted };

  std::string_view queue{};
  std::int64_t id = 0;
  int attempt = 0;
  Outcome outcome = Outcome::none;   ///< `none` at the start
  std::chrono::microseconds took{};  ///< the handler's time
  std::string_view error{};
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_attempt(const AttemptEvent& /*event*/) noexcept {}
  virtual void on_retry(const RetryEvent& /*event*/) noexcept {}
  virtual void on_lock_requested(const LockEvent& /*event*/) noexcept {}
  virtual void on_lock_acquired(const LockEvent& /*event*/) noexcept {}
  virtual void on_order_violation(const OrderViolation& /*event*/) noexcept {}
  virtual void on_long_hold(const LongHoldEvent& /*event*/) noexcept {}

  /// Each start has its end, on the handler's thread. A failure comes just before its end.
  virtual void on_job_started(const JobEvent& /*event*/) noexcept {}
  virtual void on_job_failed(const JobEvent& /*event*/) noexcept {}
  virtual void on_job_ended(const JobEvent& /*event*/) noexcept {}
  /// This worker has recorded that the job gets no further attempt.
  virtual void on_job_died(const JobEvent& /*event*/) noexcept {}
};

}  // namespace unknot
