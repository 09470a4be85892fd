#include "queue/board.hpp"

#include <algorithm>
#include <utility>

namespace unknot::detail {
namespace {

constexpr double seconds_of_work_ahead = 0.02;
constexpr std::size_t most_ahead = 700;
constexpr std::size_t most_recorded_at_once = 1500;
constexpr std::size_t most_unrecorded = 3000;
constexpr std::chrono::milliseconds longest_unstarted{250};

bool lease_is_over(const HeldJob& job) {
  return pg::has_passed(job.renewed_at + job.lease);
}

void settle_end(HeldJob& job) {
  if (!std::exchange(job.is_settled, true) && job.stopped_as) {
    job.end = *job.stopped_as;
    job.error = job.stop_reason + (job.error.empty() ? "" : "; " + job.error);
  }
}

}  // namespace

std::size_t Board::room() {
  const std::scoped_lock lock{mutex_};
  return room_now();
}

void Board::set_limited(bool is_limited) {
  const std::scoped_lock lock{mutex_};
  is_limited_ = is_limited;
}

void Board::add(const HeldJobs& jobs) {
  std::unique_lock lock{mutex_};
  for (const auto& job : jobs) {
    job->claimed_at = pg::Clock::now();
    suspects_ += job->is_suspect ? 1U : 0U;
    ready_.push_back(job);
  }
  lock.unlock();
  for (std::size_t woken = 0; woken < std::min(jobs.size(), concurrency_); ++woken) {
    has_ready_.notify_one();
  }
}

bool Board::holds_suspect() {
  const std::scoped_lock lock{mutex_};
  return suspects_ > 0;
}

bool Board::is_empty() {
  const std::scoped_lock lock{mutex_};
  return ready_.empty() && running_.empty() && ended_.empty();
}

std::shared_ptr<HeldJob> Board::start_next() {
  std::unique_lock lock{mutex_};
  while (true) {
    has_ready_.wait(lock, [&] { return is_closed_ || !ready_.empty(); });
    if (is_closed_) {
      return nullptr;
    }
    std::shared_ptr<HeldJob> job = std::move(ready_.front());
    ready_.pop_front();
    if (!lease_is_over(*job)) {
      job->time_is_up = job->time_limit ? pg::Clock::now() + *job->time_limit : pg::no_deadline;
      running_.insert(job);
      return job;
    }
    ended_.push_back(job);
  }
}

void Board::settle(HeldJob& job) {
  const std::scoped_lock lock{mutex_};
  settle_end(job);
}

void Board::end(const std::shared_ptr<HeldJob>& job, pg::Clock::duration took) {
  const std::scoped_lock lock{mutex_};
  const bool had_room = room_now() > 0;
  settle_end(*job);
  typical_seconds_ += (std::chrono::duration<double>{took}.count() - typical_seconds_) / 4;
  running_.erase(job);
  ended_.push_back(job);
  if (ended_.size() == 1) {
    has_ended_.notify_one();
  }
  if (running_.empty() && is_closed_) {
    has_no_running_.notify_all();
  }
  if (!had_room && room_now() > 0) {
    on_room_();
  }
}

HeldJobs Board::ended_jobs(pg::Deadline deadline) {
  std::unique_lock lock{mutex_};
  has_ended_.wait_until(lock, deadline, [&] { return !ended_.empty(); });
  const auto count = static_cast<std::ptrdiff_t>(std::min(ended_.size(), most_recorded_at_once));
  HeldJobs jobs{ended_.begin(), ended_.begin() + count};
  for (const auto& job : jobs) {
    if (job->renewed_at != job->claimed_at) {
      job->address.clear();
    }
  }
  return jobs;
}

void Board::note_recorded(std::size_t count) {
  const std::scoped_lock lock{mutex_};
  for (; count > 0; --count) {
    suspects_ -= ended_.front()->is_suspect ? 1U : 0U;
    ended_.pop_front();
  }
}

HeldJobs Board::due_for_renewal() {
  const std::scoped_lock lock{mutex_};
  HeldJobs jobs{ready_.begin(), ready_.end()};
  // A handler that ignores being stopped must not keep its job for ever.
  std::ranges::copy_if(running_, std::back_inserter(jobs),
                       [](const auto& job) { return !job->stopped_as; });
  const auto is_due = [](const auto& job) {
    return pg::has_passed(job->renewed_at + (job->lease / 3));
  };
  jobs.insert(jobs.end(), ended_.begin(), ended_.end());
  return std::ranges::any_of(jobs, is_due) ? jobs : HeldJobs{};
}

void Board::note_renewed(const HeldJobs& jobs, pg::Deadline asked_at, const HeldJobs& lost) {
  const std::scoped_lock lock{mutex_};
  for (const auto& job : jobs) {
    job->renewed_at = asked_at;
  }
  for (const auto& job : lost) {
    job->renewed_at = asked_at - job->lease;
  }
}

void Board::enforce_deadlines() {
  {
    const std::scoped_lock lock{mutex_};
    while (!ready_.empty() && running_.size() == concurrency_ &&
           pg::has_passed(ready_.front()->claimed_at + longest_unstarted)) {
      ended_.push_back(std::move(ready_.front()));
      ready_.pop_front();
      typical_seconds_ = 1;
    }
  }
  stop_where(
      [](const HeldJob& job) {
        return pg::has_passed(job.time_is_up) ? "it ran past its time limit" : nullptr;
      },
      HeldJob::End::failed);
  stop_where([](const HeldJob& job) { return lease_is_over(job) ? "its lease was lost" : nullptr; },
             HeldJob::End::interrupted);
}

void Board::close() {
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  ended_.insert(ended_.end(), ready_.begin(), ready_.end());
  ready_.clear();
  has_ready_.notify_all();
  has_ended_.notify_one();
}

void Board::interrupt_all() {
  stop_where([](const HeldJob& /*job*/) { return "its worker shut down"; },
             HeldJob::End::interrupted);
}

bool Board::wait_for_handlers(pg::Deadline deadline) {
  std::unique_lock lock{mutex_};
  return has_no_running_.wait_until(lock, deadline, [&] { return running_.empty(); });
}

std::size_t Board::room_now() const {
  const double finished_soon =
      static_cast<double>(concurrency_) * seconds_of_work_ahead / std::max(typical_seconds_, 1e-9);
  const std::size_t ahead = is_limited_ || typical_seconds_ > seconds_of_work_ahead
                                ? 0
                                : std::min(static_cast<std::size_t>(finished_soon), most_ahead);
  const std::size_t held = ready_.size() + running_.size();
  if (is_closed_ || held >= concurrency_ + ahead || ready_.size() > ahead / 2 ||
      ended_.size() > most_unrecorded) {
    return 0;
  }
  return concurrency_ + ahead - held;
}

/// Stop callbacks are the handlers' code, so they run outside the mutex.
void Board::stop_where(const std::function<const char*(const HeldJob&)>& reason_for,
                       HeldJob::End end) {
  HeldJobs stopped;
  std::unique_lock lock{mutex_};
  for (const auto& job : running_) {
    if (const char* reason = job->stopped_as ? nullptr : reason_for(*job)) {
      job->stopped_as = end;
      job->stop_reason = reason;
      stopped.push_back(job);
    }
  }
  lock.unlock();
  for (const auto& job : stopped) {
    job->stop.request_stop();
  }
}

}  // namespace unknot::detail
