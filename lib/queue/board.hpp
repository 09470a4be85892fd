// The jobs that one worker holds: ready, running, or ended and not yet recorded. Its threads meet
// here, and it does no I/O.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>

#include "queue/held_job.hpp"

namespace unknot::detail {

class Board {
 public:
  /// `on_room` is called when it becomes worth claiming more.
  Board(std::size_t concurrency, std::function<void()> on_room)
      : concurrency_(concurrency), on_room_(std::move(on_room)) {}

  /// How many to claim: one for each idle handler, and as many as all would finish in 20 ms. So
  /// slow jobs are never hoarded. 0 until a batch is worth its round trip.
  std::size_t room();
  /// Under a limit it claims only for idle handlers, since a claim counts as a start.
  void set_limited(bool is_limited);
  void add(const HeldJobs& jobs);
  bool holds_suspect();
  bool is_empty();

  /// Blocks. Null once the board is closed.
  std::shared_ptr<HeldJob> start_next();
  /// Makes the job's end final: a stop overrides what its handler said. end() does this too.
  void settle(HeldJob& job);
  void end(const std::shared_ptr<HeldJob>& job, pg::Clock::duration took);

  /// Waits for some, until `deadline`.
  HeldJobs ended_jobs(pg::Deadline deadline);
  /// Those that ended_jobs() returned last.
  void note_recorded(std::size_t count);
  /// None until the oldest lease is a third gone, and then all that are still wanted.
  HeldJobs due_for_renewal();
  void note_renewed(const HeldJobs& jobs, pg::Deadline asked_at, const HeldJobs& lost);

  /// Gives back the jobs that have sat unstarted, and stops those past their time or their lease.
  void enforce_deadlines();
  /// Gives back all that are unstarted.
  void close();
  void interrupt_all();
  /// Until no handler is running, or `deadline`.
  bool wait_for_handlers(pg::Deadline deadline);

 private:
  [[nodiscard]] std::size_t room_now() const;
  void stop_where(const std::function<const char*(const HeldJob&)>& reason_for, HeldJob::End end);

  std::size_t concurrency_;
  std::function<void()> on_room_;
  std::mutex mutex_;
  std::condition_variable has_ready_;
  std::condition_variable has_ended_;
  std::condition_variable has_no_running_;
  std::deque<std::shared_ptr<HeldJob>> ready_;
  std::set<std::shared_ptr<HeldJob>> running_;
  std::deque<std::shared_ptr<HeldJob>> ended_;
  std::size_t suspects_ = 0;
  double typical_seconds_ = 1;
  bool is_limited_ = false;
  bool is_closed_ = false;
};

}  // namespace unknot::detail
