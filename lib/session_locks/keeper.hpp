// Holds a connection's session locks: sends heartbeats, notices their loss, and releases them.
//
// The server frees the locks after silence_limit without a message. The keeper gives them up for
// lost once 70% of that has passed since it sent the last message that was answered. So while it is
// running, it learns of a silent network before anyone else can be granted the lock.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <thread>

#include "pg/session.hpp"

namespace unknot::detail {

/// Frees whatever the session holds, as far as the server can still be reached.
void unlock_all(pg::Session& session) noexcept;

class LockKeeper {
 public:
  static std::shared_ptr<LockKeeper> start(std::unique_ptr<pg::Session> session, int backend_pid,
                                           std::chrono::milliseconds silence_limit);
  LockKeeper(std::unique_ptr<pg::Session> session, int backend_pid,
             std::chrono::milliseconds silence_limit);
  LockKeeper(const LockKeeper&) = delete;
  LockKeeper& operator=(const LockKeeper&) = delete;
  ~LockKeeper();

  [[nodiscard]] std::stop_token lost() const { return lost_.get_token(); }
  /// Returns once the locks are free.
  void release() noexcept;

 private:
  void watch();
  bool holds_until_released();

  std::unique_ptr<pg::Session> session_;
  int backend_pid_;
  std::chrono::milliseconds silence_limit_;
  int release_event_;
  std::stop_source lost_;
  std::thread thread_;
};

}  // namespace unknot::detail
