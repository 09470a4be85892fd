#include "session_locks/keeper.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace unknot::detail {

void unlock_all(pg::Session& session) noexcept {
  // Closing the connection frees them too, but only a moment later. A late cancel may hit a try.
  for (int tries = 0; tries < 3 && session.is_open(); ++tries) {
    try {
      session.run_one({.text = "SELECT pg_catalog.pg_advisory_unlock_all()"},
                      {.deadline = pg::Clock::now() + std::chrono::seconds{2}});
      return;
    } catch (const std::exception&) {
      session.roll_back(pg::Clock::now() + std::chrono::seconds{1});
    }
  }
}

std::shared_ptr<LockKeeper> LockKeeper::start(std::unique_ptr<pg::Session> session, int backend_pid,
                                              std::chrono::milliseconds silence_limit) {
  auto keeper = std::make_shared<LockKeeper>(std::move(session), backend_pid, silence_limit);
  keeper->thread_ = std::thread{[keeper] { keeper->watch(); }};
  return keeper;
}

LockKeeper::LockKeeper(std::unique_ptr<pg::Session> session, int backend_pid,
                       std::chrono::milliseconds silence_limit)
    : session_(std::move(session)),
      backend_pid_(backend_pid),
      silence_limit_(silence_limit),
      release_event_(eventfd(0, EFD_CLOEXEC)) {
  if (release_event_ < 0) {
    throw std::system_error{errno, std::generic_category(), "cannot watch a session lock"};
  }
}

LockKeeper::~LockKeeper() {
  close(release_event_);
}

void LockKeeper::release() noexcept {
  eventfd_write(release_event_, 1);
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();  // called from a callback on lost()
  } else {
    thread_.join();
  }
}

void LockKeeper::watch() {
  bool held = false;
  try {
    held = holds_until_released();
  } catch (const std::exception&) {
    held = false;
  }
  if (held) {
    unlock_all(*session_);
  } else {
    lost_.request_stop();
  }
  session_.reset();
}

bool LockKeeper::holds_until_released() {
  const auto heartbeat_ms = static_cast<int>(silence_limit_.count() / 10);
  pg::Deadline answered_from = pg::Clock::now();
  for (;;) {
    // The socket turns readable at once if the server ends the session.
    std::array<pollfd, 2> events{{{.fd = release_event_, .events = POLLIN, .revents = 0},
                                  {.fd = session_->socket(), .events = POLLIN, .revents = 0}}};
    poll(events.data(), events.size(), heartbeat_ms);
    if (!session_->check_alive()) {
      return false;
    }
    if (events[0].revents != 0) {
      return true;
    }
    const pg::Deadline sent = pg::Clock::now();
    const Result answer = session_->run_one({.text = "SELECT pg_catalog.pg_backend_pid()"},
                                            {.deadline = answered_from + silence_limit_ * 7 / 10});
    if (answer.value<int>() != backend_pid_) {
      return false;  // a pooler has swapped the session after all
    }
    answered_from = sent;
  }
}

}  // namespace unknot::detail
