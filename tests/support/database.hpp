// The fixture for tests on a real server: each test gets a database of its own.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <unknot/unknot.hpp>

#include "server/private_server.hpp"
#include "server/scratch_database.hpp"

namespace unknot::test {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// Set by `scripts/test thorough`. Otherwise the slowest tests take a sample, to fit in CI's time.
bool is_thorough();
/// Every fourth, or all if is_thorough().
bool is_sampled(std::size_t number);

/// Started on first use. It looks for deadlocks after 50 ms.
const tool::PrivateServer& shared_server();
void stop_shared_server();
/// Whether the shared server is new enough to show which rows a statement locked.
bool has_footprints();
/// Whether it was built with the ICU library of collations.
bool has_icu();

/// Polls, and throws if the condition is still false after 30 s.
void wait_until(const std::string& what, const std::function<bool()>& condition);

template <class Work>
auto in_background(Work work) {
  return std::async(std::launch::async, std::move(work));
}

template <class Value>
bool is_ready(const std::future<Value>& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

/// The exception that `work` throws, which must be exactly of this class or one derived from it.
template <class Expected, class Work>
Expected thrown_by(const Work& work) {
  try {
    static_cast<void>(work());
  } catch (const Expected& error) {
    return error;
  }
  throw std::logic_error{"the expected exception was not thrown"};
}

testing::AssertionResult contains(std::string_view text, std::string_view part);

class Database : public testing::Test {
 protected:
  /// Accounts 1 to `count`, with 100.00 each.
  void create_accounts(int count = 3);
  Decimal balance(int account);
  /// Another session, inside a transaction in which it has run `sql`.
  Connection holding(const std::string& sql);
  /// Until this many sessions are waiting for a lock.
  void wait_for_waiters(int count = 1);
  int count(const std::string& from);
  /// The server's own count, once every other session has gone and so has reported.
  int deadlocks_after_disconnect();

  tool::ScratchDatabase database{shared_server().conninfo()};
  std::string conninfo = database.conninfo();
  Connection admin{conninfo};
  Pool pool{conninfo};
};

}  // namespace unknot::test
