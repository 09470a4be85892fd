// A hook for logs and metrics: override what you need and set PoolOptions::observer. Methods are
// called on the thread that runs the transaction, so from several at once, often with locks held.
// The views in an event last only for the call.
#pragma once

#include <chrono>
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

struct LockEvent {
  std::string_view operation;
  std::string_view table;
  std::span<const Key> keys;         ///< those asked for, or those gained
  std::string_view mode;             ///< as PostgreSQL spells it, such as "FOR NO KEY UPDATE"
  std::chrono::microseconds waited;  ///< from request to answer; zero when asking
  std::source_location where;
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_attempt(const AttemptEvent& /*event*/) noexcept {}
  virtual void on_retry(const RetryEvent& /*event*/) noexcept {}
  virtual void on_lock_requested(const LockEvent& /*event*/) noexcept {}
  virtual void on_lock_acquired(const LockEvent& /*event*/) noexcept {}
};

}  // namespace unknot
