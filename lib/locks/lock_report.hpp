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
  LockReport(Observer* observer, const LockEvent& request) : observer_(observer), event_(request) {
    if (observer_ != nullptr) {
      observer_->on_lock_requested(event_);
      asked_at_ = pg::Clock::now();
    }
  }

  LockReport(const TransactionState& state, LockKind kind, std::string_view table,
             std::span<const Key> keys, std::string_view mode, std::source_location where)
      : LockReport(state.context().observer, {.operation = state.context().operation,
                                              .kind = kind,
                                              .table = table,
                                              .keys = keys,
                                              .mode = mode,
                                              .where = where}) {}

  void acquired(std::span<const Key> keys) const {
    if (observer_ != nullptr) {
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
