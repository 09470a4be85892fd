// The workers of the queue in queue.sql: one in C++, and one that uses only the SQL functions.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <unknot/unknot.hpp>

namespace soak {

inline unknot::WorkerOptions quick_worker(const std::string& queue, bool until_empty) {
  using namespace std::chrono_literals;
  return {.queue = queue,
          .concurrency = 2,
          .lease = until_empty ? 10min : 1s,  // no fault strikes while it drains
          .poll_interval = 100ms,
          .first_backoff = 10ms,
          .max_backoff = 100ms,
          .until_empty = until_empty};
}

/// A job of tenant "b" is snoozed at its first start.
inline bool should_snooze(unknot::Transaction& tx, std::int64_t job) {
  return tx.exec("SELECT count(*) = 1 FROM starts WHERE job = $1 AND limit_key = 'b'", job)
      .value<bool>();
}

inline void do_chores(unknot::Pool& pool, bool until_empty) {
  unknot::work(pool, quick_worker("chores", until_empty), [&](unknot::Job& job) {
    unknot::transact(pool, [&](unknot::Transaction& tx) {
      if (should_snooze(tx, job.id())) {
        job.snooze(std::chrono::milliseconds{20});
        return;
      }
      tx.exec("INSERT INTO chores SELECT $1 FROM pg_sleep(0.02)", job.id());
      job.complete(tx);
    });
  });
}

/// Returns whether it completed a job.
inline bool do_chore_through_sql(unknot::Pool& pool, const unknot::TransactOptions& options) {
  const unknot::Result claimed =
      pool.acquire().exec("SELECT id, claim FROM unknot.claim('chores', lease => '1 s')");
  if (claimed.empty()) {
    return false;
  }
  const auto id = claimed.row().get<std::int64_t>("id");
  const auto claim = claimed.row().get<std::int64_t>("claim");
  return unknot::transact(pool, options, [&](unknot::Transaction& tx) {
    if (should_snooze(tx, id)) {
      tx.exec("SELECT unknot.snooze($1, $2, '20 ms')", id, claim);
      return false;
    }
    return tx.exec("INSERT INTO chores SELECT $1 WHERE unknot.complete($1, $2)", id, claim)
               .affected_rows() == 1;
  });
}

}  // namespace soak
