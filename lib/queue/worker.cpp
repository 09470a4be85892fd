// The calling thread claims. One thread records outcomes, one renews leases, and one watches the
// clock, so that a handler is told to stop even while the database does not answer.
#include <array>
#include <atomic>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include <unknot/worker.hpp>

#include "access.hpp"
#include "pg/session_pool.hpp"
#include "queue/dispatcher.hpp"
#include "transaction/backoff.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

using detail::HeldJob;
using detail::HeldJobs;
using std::chrono::milliseconds;

constexpr milliseconds worker_tick{25};

WorkerOptions checked(WorkerOptions options, std::source_location where) {
  using namespace detail;
  require_count("the length of a queue's name", options.queue.size(), 1, 200, where);
  require_count("concurrency", static_cast<std::uint64_t>(options.concurrency), 1, 1000, where);
  require_duration("lease", options.lease, milliseconds{200}, where);
  require_duration("poll_interval", options.poll_interval, milliseconds{1}, where);
  require_duration("first_backoff", options.first_backoff, milliseconds{0}, where);
  require_duration("max_backoff", options.max_backoff, milliseconds{0}, where);
  require_duration("grace", options.grace, milliseconds{0}, where);
  for (const auto kept : {options.keep_finished, options.keep_dead}) {
    require_count("the hours for which jobs are kept", static_cast<std::uint64_t>(kept.count()), 0,
                  1'000'000, where);
  }
  if (options.name.empty()) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    options.name = fmt::format("{}:{}", host.data(), getpid());
  }
  return options;
}

JobEvent::Outcome outcome_of(HeldJob::End end) {
  switch (end) {
    case HeldJob::End::completed:
      return JobEvent::Outcome::completed;
    case HeldJob::End::failed:
    case HeldJob::End::failed_for_good:
      return JobEvent::Outcome::failed;
    case HeldJob::End::snoozed:
      return JobEvent::Outcome::snoozed;
    default:
      return JobEvent::Outcome::interrupted;
  }
}

class Worker {
 public:
  Worker(Pool& pool, WorkerOptions options, const std::function<void(Job&)>& handler)
      : options_(std::move(options)),
        handler_(handler),
        observer_(detail::Access::sessions(pool).options().observer),
        is_address_right_(detail::Access::sessions(pool).has_ever_connected()),
        store_(pool, options_),
        doorbell_(detail::Access::sessions(pool).conninfo(), options_.queue),
        board_(static_cast<std::size_t>(options_.concurrency), [this] { doorbell_.ring(); }),
        dispatcher_(options_, store_, board_, doorbell_) {}

  void run(const std::stop_token& stop) {
    await_first_answer(stop);
    const std::jthread clock{[this](const std::stop_token& done) { watch_clock(done); }};
    const std::jthread heart{[this](const std::stop_token& done) { renew_leases(done); }};
    const std::jthread keeper{[this](const std::stop_token& done) { keep_records(done); }};
    std::vector<std::jthread> handlers;
    try {
      while (std::ssize(handlers) < options_.concurrency) {
        handlers.emplace_back([this] { handle_jobs(); });
      }
      dispatch(stop);
    } catch (...) {
      wind_down();
      throw;
    }
    wind_down();
  }

 private:
  /// A wrong address, a missing schema or a missing right is no outage to ride out.
  void await_first_answer(const std::stop_token& stop) {
    for (int failures = 1; !stop.stop_requested(); ++failures) {
      try {
        store_.reap();
        return;
      } catch (const ConnectionLost& error) {
        is_address_right_ = true;
        pg::sleep_unless_stopped(stop, pause_after(error, failures));
      } catch (const ConnectionFailed& error) {
        if (!is_address_right_) {
          throw;
        }
        pg::sleep_unless_stopped(stop, pause_after(error, failures));
      }
    }
  }

  void dispatch(const std::stop_token& stop) {
    const std::stop_callback wake{stop, [this] { doorbell_.ring(); }};
    for (int failures = 0; !stop.stop_requested();) {
      try {
        if (!dispatcher_.turn()) {
          return;
        }
        failures = 0;
      } catch (const Error& error) {
        pg::sleep_unless_stopped(stop, pause_after(error, ++failures));
      }
    }
  }

  void wind_down() {
    board_.close();
    doorbell_.do_without_notifications();
    if (!board_.wait_for_handlers(pg::Clock::now() + options_.grace)) {
      board_.interrupt_all();
    }
  }

  void handle_jobs() {
    while (const std::shared_ptr<HeldJob> job = board_.start_next()) {
      const pg::Deadline start = pg::Clock::now();
      const bool starts = has_payload(job);
      if (starts && observer_) {
        observer_->on_job_started(
            {.queue = options_.queue, .id = job->id, .attempt = job->attempt});
      }
      if (starts) {
        run_attempt(*job);
      }
      job->payload = std::string{};
      const pg::Clock::duration took = pg::Clock::now() - start;
      if (starts && observer_) {
        board_.settle(*job);
        report_end(*job, took);
      }
      board_.end(job, took);
    }
  }

  void report_end(const HeldJob& job, pg::Clock::duration took) const {
    const JobEvent event{.queue = options_.queue,
                         .id = job.id,
                         .attempt = job.attempt,
                         .outcome = outcome_of(job.end),
                         .took = std::chrono::floor<std::chrono::microseconds>(took),
                         .error = job.error};
    if (event.outcome == JobEvent::Outcome::failed) {
      observer_->on_job_failed(event);
    }
    observer_->on_job_ended(event);
  }

  bool has_payload(const std::shared_ptr<HeldJob>& job) {
    try {
      if (job->payload.empty()) {
        store_.fetch_payloads({job});
      }
    } catch (const Error& error) {
      pg::sleep_unless_stopped(job->stop.get_token(), pause_after(error, 5));
    }
    return !job->payload.empty();
  }

  /// A handler that does not rerun its own transaction needs the pause in its job's next attempt.
  void run_attempt(HeldJob& job) {
    if (const milliseconds pause = pause_for_retries_; job.attempt > 1 && pause > milliseconds{0}) {
      store_.pause_heartbeats(job, pause);
    }
    const milliseconds granted = job.pause;
    call_handler(job);
    if (job.end == HeldJob::End::failed && job.pause > granted) {
      pause_for_retries_ = job.pause;
    }
  }

  void call_handler(HeldJob& held) {
    try {
      Job job{held};
      handler_(job);
      held.end = held.snooze ? HeldJob::End::snoozed : HeldJob::End::completed;
    } catch (const std::exception& error) {
      const bool is_permanent = dynamic_cast<const PermanentFailure*>(&error) != nullptr;
      held.end = is_permanent ? HeldJob::End::failed_for_good : HeldJob::End::failed;
      held.error = detail::storable_text(error.what());
    } catch (...) {
      held.end = HeldJob::End::failed;
      held.error = "the handler threw something that is not a std::exception";
    }
  }

  /// At the end it gives up on an absent server after one lease, when the jobs run again anyway.
  void keep_records(const std::stop_token& done) {
    pg::Deadline give_up_at = pg::no_deadline;
    for (int failures = 0;
         !done.stop_requested() || (!board_.is_empty() && !pg::has_passed(give_up_at));) {
      if (done.stop_requested()) {
        give_up_at = std::min(give_up_at, pg::Clock::now() + options_.lease);
      }
      try {
        record_ends();
        failures = 0;
      } catch (const Error& error) {
        std::this_thread::sleep_for(pause_after(error, ++failures));
      }
    }
  }

  void renew_leases(const std::stop_token& done) {
    for (int failures = 0; !done.stop_requested();) {
      try {
        const pg::Deadline asked_at = pg::Clock::now();
        if (const HeldJobs jobs = board_.due_for_renewal(); !jobs.empty()) {
          board_.note_renewed(jobs, asked_at, store_.renew(jobs));
        }
        failures = 0;
        pg::sleep_unless_stopped(done, worker_tick);
      } catch (const Error& error) {
        pg::sleep_unless_stopped(done, pause_after(error, ++failures));
      }
    }
  }

  void record_ends() {
    const HeldJobs jobs = board_.ended_jobs(pg::Clock::now() + worker_tick);
    if (jobs.empty()) {
      return;
    }
    try {
      store_.record_ends(jobs);
    } catch (const Error& error) {
      if (error.sqlstate() == "22P05") {  // the database's encoding lacks a character
        for (const auto& job : jobs) {
          job->result = detail::storable_text(job->result, true);
          job->error = detail::storable_text(job->error, true);
        }
      }
      throw;
    }
    board_.note_recorded(jobs.size());
    dispatcher_.note_recorded(jobs);
  }

  void watch_clock(const std::stop_token& done) {
    while (!done.stop_requested()) {
      board_.enforce_deadlines();
      pg::sleep_unless_stopped(done, worker_tick);
    }
  }

  [[nodiscard]] std::chrono::microseconds pause_after(const Error& error,
                                                      int failures) const noexcept {
    if (options_.on_error) {
      options_.on_error(error);
    }
    return detail::backoff(failures, milliseconds{10},
                           std::min(milliseconds{1000}, options_.lease / 4));
  }

  WorkerOptions options_;
  const std::function<void(Job&)>& handler_;
  std::shared_ptr<Observer> observer_;
  bool is_address_right_;
  std::atomic<milliseconds> pause_for_retries_{};
  detail::JobStore store_;
  detail::Doorbell doorbell_;
  detail::Board board_;
  detail::Dispatcher dispatcher_;
};

}  // namespace

void work(Pool& pool, const WorkerOptions& options, const std::function<void(Job&)>& handler,
          const std::stop_token& stop, std::source_location where) {
  Worker{pool, checked(options, where), handler}.run(stop);
}

}  // namespace unknot
