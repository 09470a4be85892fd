// A bounded set of connections, shared by any number of threads. Connections are opened when first
// needed, waiters are served in order of arrival, and a dead connection is replaced.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <source_location>
#include <string_view>
#include <vector>

#include <unknot/connection.hpp>
#include <unknot/fail_at.hpp>
#include <unknot/lock_order.hpp>

namespace unknot {

class Observer;
namespace pg {
class SessionPool;
}

struct PoolOptions {
  /// The most connections that are open at once.
  std::size_t size = 10;
  /// How long a caller waits for a free connection before PoolExhausted.
  std::chrono::milliseconds max_wait = std::chrono::seconds{30};
  /// Lets transact() prepare the statements that it sees repeatedly. Never done behind a pooler.
  bool prepare_statements = true;
  std::shared_ptr<Observer> observer{};
  /// The observer hears of each transaction that holds locks for longer than this.
  std::chrono::milliseconds long_hold = std::chrono::seconds{1};
  LockOrder lock_order{};
  Validation validation = Validation::off;
  /// For tests: each transaction's first attempts fail at these points, one for each, and are
  /// rerun.
  std::vector<FailAt> fail_first_attempts{};
};

class Pool {
 public:
  /// `conninfo` is as for Connection.
  explicit Pool(std::string_view conninfo, PoolOptions options = {},
                std::source_location where = std::source_location::current());
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  Pool(Pool&&) noexcept = default;
  Pool& operator=(Pool&&) noexcept = default;
  ~Pool() = default;

  /// Lends a connection until the returned object is destroyed. A transaction left open on it is
  /// rolled back; session settings stay, so prefer SET LOCAL.
  [[nodiscard]] Connection acquire(std::source_location where = std::source_location::current());

 private:
  friend struct detail::Access;
  std::shared_ptr<pg::SessionPool> sessions_;
};

}  // namespace unknot
