#include "transfers/intake.hpp"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::detail {

void Intake::push(std::unique_ptr<Ticket> ticket) {
  std::unique_lock lock{mutex_};
  if (!room_.wait_until(lock, ticket->deadline, [&] { return unanswered_ < capacity_; })) {
    throw DeadlineExceeded{
        {.message = fmt::format("the deadline passed behind {} pending transfers", capacity_),
         .where = ticket->where}};
  }
  queue_.push_back(std::move(ticket));
  ++queued_;
  ++unanswered_;
  const bool wake = queue_.size() == wake_at_;
  lock.unlock();
  if (wake) {
    arrived_.notify_one();
  }
}

void Intake::wait_for(std::size_t enough, pg::Deadline until) {
  std::unique_lock lock{mutex_};
  wake_at_ = enough;
  const auto ready = [&] { return queue_.size() >= enough || (closed_ && unanswered_ == 0); };
  if (until == pg::no_deadline) {
    arrived_.wait(lock, ready);
  } else {
    arrived_.wait_until(lock, until, ready);
  }
  wake_at_ = 0;
}

void Intake::gather(std::size_t enough, pg::Deadline until) {
  constexpr std::chrono::microseconds longest_spin{100};
  const pg::Deadline spin_until = std::min(until, pg::Clock::now() + longest_spin);
  while (queued_ < enough && !pg::has_passed(spin_until)) {
    std::this_thread::yield();
  }
  wait_for(enough, until);
}

Tickets Intake::take(std::size_t most) {
  const std::scoped_lock lock{mutex_};
  Tickets taken = take_group(queue_, most);
  queued_ -= taken.size();
  return taken;
}

std::size_t Intake::release(std::size_t count) {
  const std::scoped_lock lock{mutex_};
  unanswered_ -= count;
  room_.notify_all();
  return queue_.size();
}

void Intake::close() {
  const std::scoped_lock lock{mutex_};
  closed_ = true;
  arrived_.notify_all();
}

bool Intake::is_finished() {
  const std::scoped_lock lock{mutex_};
  return closed_ && unanswered_ == 0;
}

}  // namespace unknot::detail
