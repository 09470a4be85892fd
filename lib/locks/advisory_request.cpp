#include "locks/advisory_request.hpp"

#include "order/validator.hpp"

namespace unknot::detail {

std::vector<Key> to_event_keys(std::span<const PlacedAdvisory> locks) {
  std::vector<Key> keys;
  for (const PlacedAdvisory& lock : locks) {
    keys.emplace_back(lock.key.to_string());
  }
  return keys;
}

void AdvisoryRequest::add_to(std::vector<Statement>& trip) {
  statement_ = trip.size();
  const char* function = wait_ ? "pg_advisory_xact_lock" : "pg_try_advisory_xact_lock";
  trip.push_back(advisory_statement(function, locks_, where_));
  if (state_.context().observer != nullptr) {
    event_keys_ = to_event_keys(locks_);
    report_.emplace(state_, LockKind::advisory, "", event_keys_, mode_name(mode()), where_);
  }
}

void AdvisoryRequest::read(std::span<const Result> trip) {
  require_fresh_snapshots(trip[statement_], where_);
  granted_ = wait_ || all_granted(trip[statement_]);
  if (!granted_) {
    return;
  }
  if (report_) {
    report_->acquired(event_keys_);
  }
  if (Validator* validator = state_.validator()) {
    for (const PlacedAdvisory& lock : locks_) {
      validator->note(lock.resource,
                      {modes_of(mode()), mode_name(mode()), wait_ && may_wait(*wait_), where_});
    }
  }
}

}  // namespace unknot::detail
