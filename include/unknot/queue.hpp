// Jobs that exist only if the transaction that enqueues them commits. A Worker runs them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include <unknot/pool.hpp>
#include <unknot/transaction.hpp>

namespace unknot {

struct NewJob {
  static constexpr std::size_t max_payload_size = 1U << 20U;

  std::string queue{};
  std::string payload = "{}";  ///< JSON
  /// Lower numbers run first.
  int priority = 0;
  /// It starts no sooner than `delay` after `run_at`, which is by default the server's now.
  std::optional<Timestamp> run_at{};
  std::chrono::milliseconds delay{0};
  /// While an unfinished job in the queue has this key, no other with it is added.
  std::optional<std::string> dedup_key{};
  /// The queue's jobs with this key run one at a time, in order.
  std::optional<std::string> ordering_key{};
  int max_attempts = 20;
  /// For each attempt.
  std::optional<std::chrono::milliseconds> time_limit{};
  /// Whose job it is, such as a tenant. In a queue with limits, keys take turns: see set_limit().
  std::optional<std::string> limit_key{};
};

/// Returns the job's id, or nothing if it was a duplicate.
std::optional<std::int64_t> enqueue(Transaction& tx, const NewJob& job,
                                    std::source_location where = std::source_location::current());
/// In a transaction of its own, and one round trip.
std::optional<std::int64_t> enqueue(Pool& pool, const NewJob& job,
                                    std::source_location where = std::source_location::current());
/// All or nothing.
std::vector<std::optional<std::int64_t>> enqueue_all(
    Transaction& tx, std::span<const NewJob> jobs,
    std::source_location where = std::source_location::current());

}  // namespace unknot
