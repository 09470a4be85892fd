// The bounded queue between the threads that submit transfers and the one that commits them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "transfers/ticket.hpp"

namespace unknot::detail {

class Intake {
 public:
  explicit Intake(std::size_t capacity) : capacity_(capacity) {}

  /// Waits for room, and throws DeadlineExceeded if none comes by the ticket's deadline.
  void push(std::unique_ptr<Ticket> ticket);

  /// Waits until `enough` tickets are queued, `until` passes or close() is called.
  void wait_for(std::size_t enough, pg::Deadline until);
  /// Like wait_for(), for waits so short that falling asleep and being woken would double them.
  void gather(std::size_t enough, pg::Deadline until);
  /// Taken tickets count against the capacity until they are released.
  Tickets take(std::size_t most);
  /// Returns how many are queued.
  std::size_t release(std::size_t count);

  void close();
  [[nodiscard]] bool is_finished();

 private:
  const std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable room_;
  std::deque<std::unique_ptr<Ticket>> queue_;
  std::atomic<std::size_t> queued_ = 0;  // queue_.size(), to read without the mutex
  std::size_t unanswered_ = 0;
  std::size_t wake_at_ = 0;  // the queue length that the worker is waiting for
  bool closed_ = false;
};

}  // namespace unknot::detail
