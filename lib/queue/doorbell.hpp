// What an idle worker sleeps on: its own threads, and NOTIFY.
#pragma once

#include <optional>
#include <string>

#include "pg/deadline.hpp"
#include "pg/listener.hpp"

namespace unknot::detail {

class Doorbell {
 public:
  Doorbell(std::string conninfo, std::string queue);
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell();

  /// From any thread.
  void ring() const;
  struct News {
    bool of_waiting_job = false;
    bool of_later_job = false;
  };
  News wait_until(pg::Deadline deadline);

  /// Makes enqueuers notify, by taking the queue's advisory lock. They share that lock until they
  /// commit, so once it is granted none is on its way unannounced. True if it was granted just now.
  bool ask_for_notifications();
  void do_without_notifications();
  [[nodiscard]] bool is_notified() const { return holds_lock_ && listener_; }

 private:
  News read_news();

  std::string conninfo_;
  std::string queue_;
  int event_;
  std::optional<pg::Listener> listener_;
  pg::Deadline connect_at_{};
  bool holds_lock_ = false;
};

}  // namespace unknot::detail
