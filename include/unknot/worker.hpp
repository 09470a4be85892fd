// Runs a queue's jobs, each at least once. Any number of workers may share a queue.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>

#include <unknot/error.hpp>
#include <unknot/pool.hpp>
#include <unknot/transaction.hpp>

namespace unknot {

namespace detail {
struct HeldJob;
}

/// Thrown by a handler, it makes the job dead with no further attempt.
struct PermanentFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The job has been cancelled, or given to another worker.
struct LeaseLost : Error {
  using Error::Error;
};

/// Valid until the handler returns.
class Job {
 public:
  explicit Job(detail::HeldJob& held) : held_(&held) {}

  [[nodiscard]] std::int64_t id() const noexcept;
  [[nodiscard]] const std::string& payload() const noexcept;
  /// From 1.
  [[nodiscard]] int attempt() const noexcept;
  /// The same in every attempt: an idempotency key for outside services.
  [[nodiscard]] std::string key() const;
  /// For a periodic job, the time that it stands for.
  [[nodiscard]] std::optional<Timestamp> tick() const noexcept;
  /// Fires when the lease is lost, the job is cancelled or out of time, or a shutdown's grace is
  /// over. The attempt then does not count as a success, even if the handler returns.
  [[nodiscard]] std::stop_token stop() const noexcept;

  /// Its first 64 KiB are kept.
  void set_result(std::string text);
  /// If the handler then returns, the job runs again after `delay`, and this attempt is not
  /// counted.
  void snooze(std::chrono::milliseconds delay,
              std::source_location where = std::source_location::current());
  /// Completes the job if `tx` commits, so that its other writes happen exactly once. Call it last.
  /// Throws LeaseLost, after which `tx` cannot commit. Above READ COMMITTED a heartbeat can cost
  /// `tx` one rerun, for which the heartbeats then pause.
  void complete(Transaction& tx, std::source_location where = std::source_location::current());

 private:
  detail::HeldJob* held_;
};

struct WorkerOptions {
  std::string queue{};
  /// How many handlers run at once, each on a thread of its own.
  int concurrency = 1;
  /// Recorded with each job. By default "host:pid".
  std::string name{};
  /// How long after a worker's last heartbeat its jobs run again.
  std::chrono::milliseconds lease = std::chrono::seconds{30};
  std::chrono::milliseconds poll_interval{500};
  /// The pause after a failure starts here and doubles up to max_backoff, less up to half.
  std::chrono::milliseconds first_backoff = std::chrono::seconds{1};
  std::chrono::milliseconds max_backoff = std::chrono::hours{1};
  /// Completed and cancelled jobs are deleted after the first of these, dead ones after the second.
  std::chrono::hours keep_finished = std::chrono::days{7};
  std::chrono::hours keep_dead = std::chrono::days{30};
  /// After a stop, how long running handlers have before they are told to stop too.
  std::chrono::milliseconds grace = std::chrono::seconds{30};
  /// Returns once no job is running anywhere and none is due within 5 s.
  bool until_empty = false;
  /// Hears of the database errors that the worker rides out. Called from its threads.
  std::function<void(const Error&)> on_error{};
};

/// Calls `handler` for each job until `stop`. A handler that returns has succeeded, and one that
/// throws has failed. The worker has up to four connections of its own, made like `pool`'s.
void work(Pool& pool, const WorkerOptions& options, const std::function<void(Job&)>& handler,
          const std::stop_token& stop = {},
          std::source_location where = std::source_location::current());

template <detail::Coroutine<Job&> Handler>
void work(Pool& pool, const WorkerOptions& options, Handler coroutine,
          const std::stop_token& stop = {},
          std::source_location where = {}) = delete;  // a coroutine's job would complete undone

}  // namespace unknot
