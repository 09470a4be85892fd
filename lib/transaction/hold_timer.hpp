// Measures how long a transaction has held locks, and how much of that it kept the server waiting.
#pragma once

#include <optional>

#include "pg/deadline.hpp"

namespace unknot::detail {

class HoldTimer {
 public:
  /// Any statement may take locks, so the clock starts when the first one is answered.
  void note_request(pg::Deadline sent, bool may_lock) {
    const pg::Deadline now = pg::Clock::now();
    if (holding_since_) {
      in_database_ += now - sent;
    } else if (may_lock) {
      holding_since_ = now;
    }
  }

  [[nodiscard]] pg::Clock::duration held() const {
    return holding_since_ ? pg::Clock::now() - *holding_since_ : pg::Clock::duration{};
  }
  [[nodiscard]] pg::Clock::duration in_database() const { return in_database_; }

 private:
  std::optional<pg::Deadline> holding_since_;
  pg::Clock::duration in_database_{};
};

}  // namespace unknot::detail
