#include "queue/doorbell.hpp"

#include <algorithm>
#include <array>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <unknot/error.hpp>

namespace unknot::detail {
namespace {

constexpr const char* take_bell_sql =
    R"(SELECT pg_try_advisory_lock(1970170737, hashtext($1::text COLLATE "C")))";
constexpr const char* drop_bell_sql =
    R"(SELECT pg_advisory_unlock(1970170737, hashtext($1::text COLLATE "C")))";

}  // namespace

Doorbell::Doorbell(std::string conninfo, std::string queue)
    : conninfo_(std::move(conninfo)),
      queue_(std::move(queue)),
      event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (event_ < 0) {
    throw Error{{.message = "cannot start a worker: the process is out of file descriptors"}};
  }
}

Doorbell::~Doorbell() {
  close(event_);
}

void Doorbell::ring() const {
  eventfd_write(event_, 1);
}

// Polling covers for a listener that is lost, so its errors only drop it.
Doorbell::News Doorbell::wait_until(pg::Deadline deadline) {
  try {
    if (const News news = read_news(); news.of_waiting_job || news.of_later_job) {
      return news;
    }
    std::array<pollfd, 2> sources{
        {{event_, POLLIN, 0}, {listener_ ? listener_->socket() : -1, POLLIN, 0}}};
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - pg::Clock::now()).count();
    poll(sources.data(), sources.size(),
         static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000)));
    eventfd_t rings = 0;
    eventfd_read(event_, &rings);
    return sources[1].revents != 0 ? read_news() : News{};
  } catch (const Error&) {
    listener_.reset();
    return {true, true};
  }
}

/// A payload is the job's state, a space, and its queue.
Doorbell::News Doorbell::read_news() {
  News news;
  for (const std::string& payload : listener_ ? listener_->heard() : std::vector<std::string>{}) {
    if (payload.substr(payload.find(' ') + 1) == queue_) {
      (payload.starts_with("waiting") ? news.of_waiting_job : news.of_later_job) = true;
    }
  }
  return news;
}

bool Doorbell::ask_for_notifications() {
  try {
    if (!listener_ && pg::has_passed(connect_at_)) {
      connect_at_ = pg::Clock::now() + std::chrono::seconds{1};
      holds_lock_ = false;
      if (!listener_.emplace(conninfo_).listen("unknot_jobs")) {
        listener_.reset();
        connect_at_ = pg::no_deadline;
      }
    }
    if (!listener_ || holds_lock_) {
      return false;
    }
    holds_lock_ = listener_->ask(take_bell_sql, queue_);
    return holds_lock_;
  } catch (const Error&) {
    listener_.reset();
    return false;
  }
}

void Doorbell::do_without_notifications() {
  try {
    if (std::exchange(holds_lock_, false) && listener_) {
      listener_->ask(drop_bell_sql, queue_);
    }
  } catch (const Error&) {
    listener_.reset();
  }
}

}  // namespace unknot::detail
