// Waits for the server's replies up to a deadline. At the deadline it asks the server to cancel,
// and waits a moment more for the answer. A timer in the client covers what statement_timeout does
// not: a whole batch, deferred checks in COMMIT, a pooler's queue and a silent network.
#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "pg/deadline.hpp"

struct pg_conn;

namespace unknot::pg {

class ReplyWaiter {
 public:
  enum class Status { ready, lost, gave_up };

  ReplyWaiter(pg_conn* connection, Deadline deadline, std::stop_token stop)
      : connection_(connection), deadline_(deadline), stop_(std::move(stop)) {}

  /// Sends what is buffered, and returns `ready` once PQgetResult will not block.
  Status wait();

  /// If so, a cancel may still be on its way, and would hit whatever the connection runs next.
  [[nodiscard]] bool cancelled() const { return cancel_in_flight_ != nullptr; }
  [[nodiscard]] bool is_stopped() const { return stop_.stop_requested(); }

 private:
  void request_cancel();

  pg_conn* connection_;
  Deadline deadline_;
  std::stop_token stop_;
  Deadline give_up_at_ = no_deadline;
  std::shared_ptr<std::atomic<bool>> cancel_in_flight_;
};

}  // namespace unknot::pg
