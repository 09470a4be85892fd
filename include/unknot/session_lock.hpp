// Advisory locks held for a scope, across any number of transactions. Each guard opens a connection
// of its own, beyond the pool's size, and a thread that watches it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>
#include <vector>

#include <unknot/advisory_locks.hpp>
#include <unknot/pool.hpp>

namespace unknot {

namespace detail {
class LockKeeper;
}

/// A session that holds a lock which the caller wants.
struct LockHolder {
  std::string lock{};
  int pid = 0;  ///< of its server process; 0 for a prepared transaction
  std::string user{};
  std::string application{};
  std::string client{};  ///< its address, if it has one and the role may see it

  [[nodiscard]] std::string to_string() const;
};

struct SessionLockOptions {
  AdvisoryLock mode = AdvisoryLock::exclusive;
  Wait wait = Wait::forever();
  /// Ends the wait with Cancelled.
  std::stop_token cancel{};
  /// Called when the wait begins, and now and then during it.
  std::function<void(const std::vector<LockHolder>&)> on_wait{};
  /// Draws a fencing token. Needs unknot's tables: see migrate().
  bool fencing = false;
  /// The server frees the lock after this long without word from the holder. The holder counts it
  /// as lost after 70% of this without an answer. At least 1 s.
  std::chrono::milliseconds silence_limit = std::chrono::seconds{10};
  /// Your word that the pooler in the path gives each client a server session to itself.
  bool pooler_keeps_sessions = false;
};

class SessionLock {
 public:
  /// Takes all the locks, in the pool's lock order, or throws and holds none.
  SessionLock(Pool& pool, const AdvisoryKeys& keys, const SessionLockOptions& options = {},
              std::source_location where = std::source_location::current());

  /// Empty if a lock is busy. Ignores `options.wait`.
  [[nodiscard]] static std::optional<SessionLock> try_acquire(
      Pool& pool, const AdvisoryKeys& keys, SessionLockOptions options = {},
      std::source_location where = std::source_location::current());

  SessionLock(SessionLock&& other) noexcept = default;
  SessionLock& operator=(SessionLock&& other) noexcept;
  ~SessionLock() { release(); }

  /// Signalled, on the watching thread, if the lock is lost before it is released.
  [[nodiscard]] std::stop_token lost() const noexcept { return lost_; }

  /// Greater than that of every earlier grant in this database. Let whatever you write to refuse
  /// a token lower than the highest it has seen.
  [[nodiscard]] std::int64_t fencing_token() const;

  void release() noexcept;

 private:
  std::shared_ptr<detail::LockKeeper> keeper_;
  std::stop_token lost_;
  std::optional<std::int64_t> fencing_token_;
};

}  // namespace unknot
