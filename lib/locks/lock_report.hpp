// Tells the observer, if there is one, of a lock asked for and then gained.
#pragma once

#include <source_location>
#include <span>
#include <string_view>

#include <unknot/observer.hpp>

#include "transaction/state.hpp"

namespace unknot::detail {

class LockReport {
 public:
  LockReport(const TransactionState& state, std::string_view table, std::span<const Key> keys,
             std::string_view mode, std::source_location where)
      : observer_(state.context().observer),
        event_{.operation = state.context().operation,
               .table = table,
               .keys = keys,
               .mode = mode,
               .waited = {},
               .where = where} {
    if (is_observed()) {
      observer_->on_lock_requested(event_);
      asked_at_ = pg::Clock::now();
    }
  }

  [[nodiscard]] bool is_observed() const { return observer_ != nullptr; }

  void acquired(std::span<const Key> keys) const {
    if (is_observed()) {
      LockEvent event = event_;
      event.keys = keys;
      event.waited = std::chrono::ceil<std::chrono::microseconds>(pg::Clock::now() - asked_at_);
      observer_->on_lock_acquired(event);
    }
  }

 private:
  Observer* observer_;
  LockEvent event_;
  pg::Deadline asked_at_;
};

}  // namespace unknot::detail
