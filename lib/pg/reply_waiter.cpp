#include "pg/reply_waiter.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include <libpq-fe.h>
#include <poll.h>

namespace unknot::pg {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds cancel_grace{250};
// A cancel that arrives between two statements of a batch is ignored, so it is repeated.
constexpr milliseconds cancel_interval{50};

int poll_timeout(Deadline deadline) {
  if (deadline == no_deadline) {
    return -1;
  }
  const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::max(left, milliseconds{0}).count());
}

}  // namespace

ReplyWaiter::Status ReplyWaiter::wait() {
  while (PQisBusy(connection_) != 0) {
    const int unsent = PQflush(connection_);
    if (unsent < 0) {
      return Status::lost;
    }
    if (PQisBusy(connection_) == 0) {
      break;  // flushing reads too
    }
    if (has_passed(give_up_at_)) {
      return Status::gave_up;
    }
    if (has_passed(deadline_) || (stop_.stop_requested() && !cancelled())) {
      request_cancel();
    }
    const auto events = static_cast<short>(unsent > 0 ? POLLIN | POLLOUT : POLLIN);
    pollfd socket{.fd = PQsocket(connection_), .events = events, .revents = 0};
    if (socket.fd < 0) {
      return Status::lost;
    }
    const Deadline wake =
        stop_.stop_possible() ? std::min(deadline_, Clock::now() + stop_check_interval) : deadline_;
    if (poll(&socket, 1, poll_timeout(wake)) > 0 && PQconsumeInput(connection_) == 0) {
      return Status::lost;
    }
  }
  return Status::ready;
}

void ReplyWaiter::request_cancel() {
  if (!cancel_in_flight_) {
    cancel_in_flight_ = std::make_shared<std::atomic<bool>>(false);
    give_up_at_ = Clock::now() + cancel_grace;
  }
  deadline_ = std::min(Clock::now() + cancel_interval, give_up_at_);
  if (cancel_in_flight_->exchange(true)) {
    return;
  }
  // PQcancel blocks while it connects, with no timeout.
  const std::shared_ptr<PGcancel> cancel{PQgetCancel(connection_), &PQfreeCancel};
  std::thread{[cancel, in_flight = cancel_in_flight_] {
    std::array<char, 256> ignored_error{};
    PQcancel(cancel.get(), ignored_error.data(), ignored_error.size());
    *in_flight = false;
  }}.detach();
}

}  // namespace unknot::pg
