// What a lock call does when the lock is busy.
#pragma once

#include <chrono>

namespace unknot {

class Wait {
 public:
  enum class Kind { forever, nowait, skip_locked, timeout };

  /// Waits for as long as the transaction's lock_timeout and deadline allow.
  static constexpr Wait forever() { return {Kind::forever, {}}; }
  /// Throws LockNotAvailable.
  static constexpr Wait nowait() { return {Kind::nowait, {}}; }
  /// For rows only: leaves the busy ones out, and reports them.
  static constexpr Wait skip_locked() { return {Kind::skip_locked, {}}; }
  /// Throws LockTimeout after `limit` in all, however many locks the call takes.
  static constexpr Wait at_most(std::chrono::milliseconds limit) { return {Kind::timeout, limit}; }

  [[nodiscard]] constexpr Kind kind() const noexcept { return kind_; }
  [[nodiscard]] constexpr std::chrono::milliseconds limit() const noexcept { return limit_; }

 private:
  constexpr Wait(Kind kind, std::chrono::milliseconds limit) : kind_(kind), limit_(limit) {}

  Kind kind_;
  std::chrono::milliseconds limit_;
};

}  // namespace unknot
