// Keeps a worker's board filled, and does the queue's housekeeping in between.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "queue/board.hpp"
#include "queue/doorbell.hpp"
#include "queue/store.hpp"

namespace unknot::detail {

class Dispatcher {
 public:
  Dispatcher(const WorkerOptions& options, JobStore& store, Board& board, Doorbell& doorbell)
      : options_(options), store_(store), board_(board), doorbell_(doorbell) {}

  /// Does what is due, or waits. False once the queue is empty, if that was asked for. Throws
  /// Error.
  bool turn();
  /// From any thread.
  void note_recorded(const HeldJobs& jobs);

 private:
  /// Work whose cost grows under an old snapshot. It gets at most a twentieth of the time.
  class Rationed {
   public:
    void want_at(pg::Deadline time) { wanted_at_ = std::min(wanted_at_, time); }
    [[nodiscard]] pg::Deadline due_at() const { return std::max(wanted_at_, allowed_at_); }
    /// `work` returns whether it found something to do, in which case its time was well spent.
    void run_if_due(pg::Clock::duration interval, const std::function<bool()>& work);

   private:
    pg::Deadline wanted_at_{};
    pg::Deadline allowed_at_{};
  };

  void pass_turns_on();
  void keep_house();
  /// Returns whether there may be more.
  bool claim(std::size_t room);
  bool claim_within_limits(std::size_t room);
  void take(const HeldJobs& jobs);
  void look_again();
  pg::Deadline next_search();
  void sleep_until(pg::Deadline deadline);

  const WorkerOptions& options_;
  JobStore& store_;
  Board& board_;
  Doorbell& doorbell_;
  ClaimCursor cursor_;
  Rationed rescan_;
  Rationed promotion_;
  Rationed reaping_;
  Rationed suspects_;
  Rationed pruning_;
  Rationed last_look_;
  bool may_have_jobs_ = true;
  int fruitful_claims_ = 0;
  pg::Deadline last_claim_{};
  pg::Deadline last_job_ = pg::Clock::now();
  pg::Deadline limited_claim_at_{};
  std::atomic<bool> is_limited_ = false;
  std::atomic<bool> has_freed_place_ = false;
  std::mutex ended_mutex_;
  std::vector<std::int64_t> ended_with_keys_;
  std::atomic<bool> wants_promotion_ = false;
  std::atomic<bool> wants_suspect_ = false;
};

}  // namespace unknot::detail
