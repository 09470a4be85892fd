// Everything that unknot throws derives from Error. A server error with no class of its own, such
// as a unique violation, is a plain Error: look at sqlstate().
#pragma once

#include <exception>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>

namespace unknot {

class Error : public std::runtime_error {
 public:
  /// What is known about a failure. A field that does not apply is empty.
  struct Fields {
    std::string message{};
    std::string sqlstate{};
    std::string detail{};
    std::string hint{};
    std::string context{};
    std::string constraint{};
    std::source_location where{};
    std::exception_ptr cause{};
  };

  explicit Error(Fields fields);

  /// The headline alone; what() adds the other fields to it.
  [[nodiscard]] const std::string& message() const noexcept { return fields_->message; }
  [[nodiscard]] const std::string& sqlstate() const noexcept { return fields_->sqlstate; }
  [[nodiscard]] const std::string& detail() const noexcept { return fields_->detail; }
  [[nodiscard]] const std::string& hint() const noexcept { return fields_->hint; }
  [[nodiscard]] const std::string& context() const noexcept { return fields_->context; }
  [[nodiscard]] const std::string& constraint() const noexcept { return fields_->constraint; }
  /// The line of the caller's program that made the failing call.
  [[nodiscard]] std::source_location where() const noexcept { return fields_->where; }
  /// The earlier error that led to this one, or null.
  [[nodiscard]] std::exception_ptr cause() const noexcept { return fields_->cause; }
  [[nodiscard]] const Fields& fields() const noexcept { return *fields_; }

 private:
  std::shared_ptr<const Fields> fields_;  // shared, so that copying an exception cannot throw
};

/// SQLSTATE 40P01: the server chose this transaction as a deadlock's victim.
struct Deadlock : Error {
  using Error::Error;
};

/// SQLSTATE 40001.
struct SerializationFailure : Error {
  using Error::Error;
};

/// A wait for a lock outlasted lock_timeout, or the timeout of the call.
struct LockTimeout : Error {
  using Error::Error;
};

/// A lock was busy and the call had asked not to wait.
struct LockNotAvailable : Error {
  using Error::Error;
};

/// The deadline passed and nothing was committed. cause() is the last error that was retried.
struct DeadlineExceeded : Error {
  using Error::Error;
};

/// No pooled connection became free within PoolOptions::max_wait.
struct PoolExhausted : Error {
  using Error::Error;
};

/// A connection could not be opened.
struct ConnectionFailed : Error {
  using Error::Error;
};

/// An open connection broke. Out of transact() this means that nothing was committed.
struct ConnectionLost : Error {
  using Error::Error;
};

/// COMMIT was sent, and whether it holds could not be learned.
struct OutcomeUnknown : Error {
  using Error::Error;
};

/// The transaction committed, and then an after-commit callback threw cause().
struct CallbackFailed : Error {
  using Error::Error;
};

/// An idempotency key came back with a different request.
struct KeyReused : Error {
  using Error::Error;
};

/// A stop token ended the call. Out of transact() this means that nothing was committed.
struct Cancelled : Error {
  using Error::Error;
};

/// The validator saw a lock taken out of order. The message names both source lines.
struct LockOrderViolation : Error {
  using Error::Error;
};

/// unknot's own tables are missing, or are newer than this release.
struct SchemaMismatch : Error {
  using Error::Error;
};

/// A bad argument, a value that does not fit its type, or a call made at the wrong time.
struct UsageError : Error {
  using Error::Error;
};

}  // namespace unknot
