#include "queue/dispatcher.hpp"

#include <algorithm>

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;

constexpr int idle_time_per_search_time = 19;
constexpr int claims_before_busy = 3;
constexpr std::size_t largest_prefetched_payload = 16U << 10U;

}  // namespace

void Dispatcher::Rationed::run_if_due(pg::Clock::duration interval,
                                      const std::function<bool()>& work) {
  const pg::Deadline start = pg::Clock::now();
  if (start < due_at()) {
    return;
  }
  wanted_at_ = start + interval;
  const bool was_useful = work();
  const pg::Deadline end = pg::Clock::now();
  allowed_at_ = end + std::min<pg::Clock::duration>(
                          (was_useful ? 1 : idle_time_per_search_time) * (end - start),
                          std::chrono::seconds{10});
}

bool Dispatcher::turn() {
  pass_turns_on();
  if (has_freed_place_.exchange(false)) {
    look_again();
  }
  const std::size_t room = board_.room();
  if (room > 0 && (may_have_jobs_ || pg::has_passed(next_search()))) {
    may_have_jobs_ = is_limited_ ? claim_within_limits(room) : claim(room);
  }
  keep_house();
  if (board_.room() > 0 && may_have_jobs_) {
    return true;
  }

  pg::Deadline wake_at = std::min({promotion_.due_at(), reaping_.due_at(), pruning_.due_at()});
  if (board_.room() == 0) {
    doorbell_.do_without_notifications();
  } else {
    if (doorbell_.ask_for_notifications()) {
      // Nothing announced the jobs added until now, those that are blocked or for later included.
      look_again();
      wants_promotion_ = true;
      return true;
    }
    wake_at = std::min(wake_at, next_search());
  }
  if (options_.until_empty && board_.is_empty()) {
    bool is_empty = false;
    last_look_.run_if_due(milliseconds{20}, [&] { return is_empty = store_.is_empty(); });
    if (is_empty) {
      return false;
    }
    wake_at = std::min(wake_at, last_look_.due_at());
  }
  sleep_until(wake_at);
  return true;
}

pg::Deadline Dispatcher::next_search() {
  if (is_limited_) {
    return limited_claim_at_;
  }
  return std::min(rescan_.due_at(), board_.holds_suspect() ? pg::no_deadline : suspects_.due_at());
}

void Dispatcher::sleep_until(pg::Deadline deadline) {
  // With no notifications to count on, it looks again after as long as it has already been idle.
  const pg::Deadline start = pg::Clock::now();
  const bool polls = !doorbell_.is_notified() && board_.room() > 0;
  const pg::Deadline poll_at =
      polls ? last_claim_ + std::max<pg::Clock::duration>(last_claim_ - last_job_, milliseconds{1})
            : pg::no_deadline;
  const Doorbell::News news = doorbell_.wait_until(std::min(deadline, poll_at));
  if (news.of_waiting_job || pg::has_passed(poll_at)) {
    look_again();
  }
  if (news.of_later_job) {
    wants_promotion_ = true;
  }
  if (pg::has_passed(start + milliseconds{1})) {
    fruitful_claims_ = 0;
  }
}

void Dispatcher::note_recorded(const HeldJobs& jobs) {
  for (const auto& job : jobs) {
    if (job->has_ordering_key) {
      const std::scoped_lock lock{ended_mutex_};
      ended_with_keys_.push_back(job->id);
    }
    if (job->end != HeldJob::End::completed) {
      wants_promotion_ = true;
    }
    if (job->is_suspect) {
      wants_suspect_ = true;
    }
  }
  has_freed_place_ = is_limited_.load();
  doorbell_.ring();
}

/// The next job of a key waits for this alone, so it is not rationed.
void Dispatcher::pass_turns_on() {
  std::unique_lock lock{ended_mutex_};
  const std::vector<std::int64_t> ended = std::exchange(ended_with_keys_, {});
  lock.unlock();
  if (ended.empty()) {
    return;
  }
  if (!store_.pass_turns_on(ended)) {
    wants_promotion_ = true;
  }
  look_again();
}

void Dispatcher::keep_house() {
  const pg::Deadline now = pg::Clock::now();
  if (wants_promotion_.exchange(false)) {
    promotion_.want_at(now);
  }
  if (wants_suspect_.exchange(false)) {
    suspects_.want_at(now);
  }
  promotion_.run_if_due(options_.poll_interval, [&] {
    const auto [did_work, next_due, is_limited] = store_.promote();
    if (is_limited_.exchange(is_limited) || is_limited) {
      board_.set_limited(is_limited);
      look_again();
    }
    if (did_work) {
      look_again();
      promotion_.want_at(now);
    } else if (next_due && *next_due < options_.poll_interval) {
      promotion_.want_at(pg::Clock::now() + *next_due);
    }
    return did_work;
  });
  reaping_.run_if_due(options_.poll_interval, [&] {
    const bool reaped = store_.reap();
    if (reaped) {
      look_again();
      suspects_.want_at(now);
    }
    return reaped;
  });
  pruning_.run_if_due(std::chrono::minutes{1}, [&] {
    const bool has_more = store_.prune();
    pruning_.want_at(has_more ? now : pg::no_deadline);
    return has_more;
  });
}

bool Dispatcher::claim(std::size_t room) {
  if (!board_.holds_suspect()) {
    suspects_.run_if_due(options_.poll_interval, [&] {
      const HeldJobs suspect = store_.claim_suspect();
      room -= suspect.size();
      take(suspect);
      return !suspect.empty();
    });
  }
  if (room == 0) {
    return true;
  }
  // A job can appear behind the cursor: it committed late, or came back.
  std::optional<HeldJobs> jobs;
  rescan_.run_if_due(options_.poll_interval, [&] {
    ClaimCursor fresh;
    jobs = store_.claim(room, fresh);
    if (jobs->size() == room) {
      rescan_.want_at(pg::Clock::now());
    }
    fresh.merge(cursor_);
    cursor_ = std::move(fresh);
    return false;
  });
  if (!jobs) {
    jobs = store_.claim(room, cursor_);
    rescan_.want_at(pg::Clock::now());
  }
  take(*jobs);

  fruitful_claims_ = jobs->empty() ? 0 : fruitful_claims_ + 1;
  if (fruitful_claims_ >= claims_before_busy) {
    doorbell_.do_without_notifications();
  }
  last_claim_ = pg::Clock::now();
  last_job_ = jobs->empty() ? last_job_ : last_claim_;
  return jobs->size() == room;
}

bool Dispatcher::claim_within_limits(std::size_t room) {
  const auto [jobs, more_in] = store_.claim_within_limits(room, !board_.holds_suspect());
  take(jobs);
  last_claim_ = pg::Clock::now();
  last_job_ = jobs.empty() ? last_job_ : last_claim_;
  limited_claim_at_ =
      last_claim_ + std::min(more_in.value_or(options_.poll_interval), options_.poll_interval);
  return jobs.size() == room;
}

void Dispatcher::take(const HeldJobs& jobs) {
  HeldJobs medium;
  std::ranges::copy_if(jobs, std::back_inserter(medium), [](const auto& job) {
    return job->payload.empty() && job->payload_size <= largest_prefetched_payload;
  });
  try {
    if (!medium.empty()) {
      store_.fetch_payloads(medium);
    }
  } catch (const Error&) {
    board_.add(jobs);  // their handlers' threads try again
    throw;
  }
  board_.add(jobs);
}

void Dispatcher::look_again() {
  may_have_jobs_ = true;
  rescan_.want_at(pg::Clock::now());
}

}  // namespace unknot::detail
