#include "pg/session_pool.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "pg/server_error.hpp"

namespace unknot::pg {
namespace {

constexpr std::chrono::seconds rollback_limit{5};

// When a connection breaks, the server may not notice for hours, and its process keeps the locks
// that the retry needs. One that is committing is left to finish: it will then hold nothing, and
// ending its wait for a standby would show an unreplicated commit.
constexpr std::string_view end_orphans_sql = R"(
  SELECT pg_catalog.pg_terminate_backend(activity.pid)
  FROM unnest($1, $2) AS orphan(pid, started)
  JOIN pg_catalog.pg_stat_activity AS activity
    ON activity.pid = orphan.pid AND activity.backend_start = orphan.started
  WHERE lower(activity.query) <> 'commit' OR activity.wait_event_type IN ('Client', 'Lock'))";

}  // namespace

SessionPool::SessionPool(std::string conninfo, PoolOptions options)
    : conninfo_(std::move(conninfo)), options_(std::move(options)), free_slots_(options_.size) {}

SessionHandle SessionPool::acquire(Deadline deadline, std::source_location where,
                                   const std::stop_token& stop) {
  const RunOptions limits{.deadline = deadline, .stop = stop};
  Slot slot = take_slot(limits, where);
  SessionHandle session =
      slot && slot->check_alive() ? lend(std::move(slot)) : connect_slot_within(limits, where);
  end_orphans(*session, limits, where);
  note_loan(*session, where);
  return session;
}

SessionPool::Slot SessionPool::take_slot(const RunOptions& limits, std::source_location where) {
  std::unique_lock lock{mutex_};
  if (!idle_.empty()) {
    Slot slot = std::move(idle_.back());
    idle_.pop_back();
    return slot;
  }
  if (free_slots_ > 0) {
    --free_slots_;
    return nullptr;
  }

  Waiter waiter;
  waiters_.push_back(&waiter);
  const Deadline limit = std::min(limits.deadline, Clock::now() + options_.max_wait);
  waiter.served.wait_until(lock, limits.stop, limit, [&] { return waiter.slot.has_value(); });
  if (waiter.slot) {
    return std::move(*waiter.slot);
  }
  std::erase(waiters_, &waiter);
  refuse_waiter(limits, where);
}

/// Under the mutex. A thread may hand its connections on, so holding all is no reason not to wait.
void SessionPool::refuse_waiter(const RunOptions& limits, std::source_location where) const {
  std::vector<std::string> places;
  for (const Loan& loan : loans_) {
    if (loan.thread == std::this_thread::get_id()) {
      places.push_back(fmt::format("{}:{}", loan.where.file_name(), loan.where.line()));
    }
  }
  Error::Fields fields{.hint = "Shorten the transactions, or raise PoolOptions::size.",
                       .where = where};
  std::string cause;
  if (!places.empty()) {
    cause = fmt::format(", and this thread itself holds {} of the pool's {}", places.size(),
                        options_.size);
    fields.detail = fmt::format("It took its own at {}.", fmt::join(places, ", "));
    fields.hint = "Use the Connection or Transaction that it has, or end that before asking again.";
  }
  if (has_passed(limits.deadline) || limits.stop.stop_requested()) {
    throw_interruption(limits.stop.stop_requested(),
                       "while waiting for a pooled connection" + cause, std::move(fields));
  }
  fields.message = fmt::format("all {} pooled connections stayed in use for {} ms{}", options_.size,
                               options_.max_wait.count(), cause);
  throw PoolExhausted{std::move(fields)};
}

void SessionPool::note_loan(const Session& session, std::source_location where) {
  const std::scoped_lock lock{mutex_};
  loans_.push_back({.session = &session, .thread = std::this_thread::get_id(), .where = where});
}

void SessionPool::end_loan(const Session& session) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(loans_, [&](const Loan& loan) { return loan.session == &session; });
}

void SessionPool::give_back(Slot slot) {
  std::optional<Backend> orphan;
  if (slot) {
    end_loan(*slot);
    slot->roll_back(Clock::now() + rollback_limit);
    orphan = slot->is_open() ? std::nullopt : slot->backend();
    if (!slot->is_reusable()) {
      slot.reset();
    }
  }

  const std::scoped_lock lock{mutex_};
  if (orphan) {
    orphans_.push_back(*orphan);
  }
  if (!waiters_.empty()) {
    Waiter& next = *waiters_.front();
    waiters_.pop_front();
    next.slot = std::move(slot);
    next.served.notify_one();
  } else if (slot) {
    idle_.push_back(std::move(slot));
  } else {
    ++free_slots_;
  }
}

SessionHandle SessionPool::lend(Slot slot) {
  return {slot.release(),
          [pool = shared_from_this()](Session* session) { pool->give_back(Slot{session}); }};
}

SessionHandle SessionPool::connect_slot(std::source_location where) {
  Slot slot;
  try {
    slot = std::make_unique<Session>(conninfo_, where);
  } catch (...) {
    give_back(nullptr);
    throw;
  }
  has_ever_connected_ = true;
  return lend(std::move(slot));
}

SessionHandle SessionPool::connect_slot_within(const RunOptions& limits,
                                               std::source_location where) {
  if (limits.deadline == no_deadline && !limits.stop.stop_possible()) {
    return connect_slot(where);
  }
  // Only libpq's blocking connect moves on to the next host after connect_timeout, so it gets a
  // thread. A connection that comes too late returns to the pool when the task is destroyed.
  std::packaged_task<SessionHandle()> task{
      [pool = shared_from_this(), where] { return pool->connect_slot(where); }};
  std::future<SessionHandle> connecting = task.get_future();
  try {
    std::thread{std::move(task)}.detach();
  } catch (...) {
    give_back(nullptr);
    throw;
  }
  const auto next_look = [&] {
    return std::min(limits.deadline, Clock::now() + stop_check_interval);
  };
  while (connecting.wait_until(next_look()) == std::future_status::timeout) {
    if (has_passed(limits.deadline) || limits.stop.stop_requested()) {
      throw_interruption(limits.stop.stop_requested(), "while connecting", {.where = where});
    }
  }
  return connecting.get();
}

void SessionPool::end_orphans(Session& session, const RunOptions& limits,
                              std::source_location where) {
  std::vector<Backend> orphans;
  {
    const std::scoped_lock lock{mutex_};
    orphans.swap(orphans_);
  }
  if (orphans.empty()) {
    return;
  }
  std::vector<int> pids;
  std::vector<Timestamp> starts;
  for (const Backend& orphan : orphans) {
    pids.push_back(orphan.pid);
    starts.push_back(orphan.started);
  }
  try {
    session.run_one(detail::bind({end_orphans_sql, where}, pids, starts), limits);
  } catch (const Error&) {
    // A role that may not terminate carries on without. Otherwise the next borrower tries again.
    if (!session.is_reusable()) {
      const std::scoped_lock lock{mutex_};
      orphans_.insert(orphans_.end(), orphans.begin(), orphans.end());
      throw;
    }
  }
}

}  // namespace unknot::pg
