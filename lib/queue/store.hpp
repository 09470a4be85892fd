// A worker's SQL. Each call is one round trip that commits, so a worker that freezes holds no lock.
// Safe to share between threads. The calls throw Error.
#pragma once

#include <map>

#include <unknot/observer.hpp>
#include <unknot/worker.hpp>

#include "queue/held_job.hpp"

namespace unknot::detail {

/// For each priority, the last job claimed. Claiming on from there skips the dead index entries
/// that an old snapshot keeps.
using ClaimCursor = std::map<int, std::pair<Timestamp, std::int64_t>>;

class JobStore {
 public:
  JobStore(Pool& model, WorkerOptions options);

  /// In the order in which to run them. Moves the cursor.
  HeldJobs claim(std::size_t count, ClaimCursor& cursor);
  /// One of the jobs that have lost two leases, if any is waiting.
  HeldJobs claim_suspect();
  struct Allowance {
    HeldJobs jobs;
    std::optional<std::chrono::milliseconds> more_in;  ///< when a rate next allows one
  };
  /// For a queue that has a limit or is paused, in which the other two claim nothing.
  Allowance claim_within_limits(std::size_t count, bool takes_suspect);
  void fetch_payloads(const HeldJobs& jobs);

  /// Returns those that are no longer this worker's. It waits for no lock and no other call.
  HeldJobs renew(const HeldJobs& jobs);
  /// Lengthens the lease by `time`, so that no heartbeat writes to the job's row for that long.
  /// For the job's own thread. It is only an aid, so a failure is not reported.
  void pause_heartbeats(HeldJob& job, std::chrono::milliseconds time);
  void record_ends(const HeldJobs& jobs);

  struct Promotion {
    bool did_work = false;
    std::optional<std::chrono::milliseconds> next_due;
    bool is_limited = false;
  };
  /// Makes waiting the jobs whose time, or whose turn, has come, and enqueues the ticks that are
  /// due.
  Promotion promote();
  /// Gives the next turn to the ordering keys of these jobs. False if it is left to promote().
  bool pass_turns_on(const std::vector<std::int64_t>& ended);
  /// These return whether there may be more to do.
  bool reap();
  bool prune();
  bool is_empty();

 private:
  template <class... Values>
  Result run(bool is_durable, std::string_view sql, const Values&... values) {
    return run_all(is_durable, {detail::bind(sql, values...)}).front();
  }
  std::vector<Result> run_all(bool is_durable, std::vector<Statement> statements);
  static std::vector<Result> run_on(Pool& pool, std::chrono::milliseconds limit, bool is_durable,
                                    std::vector<Statement> statements);
  std::vector<Result> run_as_heartbeat(std::vector<Statement> statements);
  HeldJobs jobs_in(const Result& claimed, std::int64_t claim, pg::Deadline asked_at);
  void report_deaths(const Result& ended) const;

  WorkerOptions options_;
  std::shared_ptr<Observer> observer_;
  Pool pool_;
  Pool heartbeat_pool_;
};

}  // namespace unknot::detail
