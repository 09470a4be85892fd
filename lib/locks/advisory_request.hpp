// Advisory keys that follow each other in the lock order and share a mode: one statement.
#pragma once

#include <optional>
#include <source_location>
#include <vector>

#include "locks/advisory_sql.hpp"
#include "locks/lock_report.hpp"
#include "locks/request.hpp"

namespace unknot::detail {

std::vector<Key> to_event_keys(std::span<const PlacedAdvisory> locks);

class AdvisoryRequest : public LockRequest {
 public:
  /// With no Wait, it uses try-locks, and a busy key is no error.
  AdvisoryRequest(TransactionState& state, std::vector<PlacedAdvisory> locks,
                  std::optional<Wait> wait, std::source_location where)
      : state_(state), locks_(std::move(locks)), wait_(wait), where_(where) {}

  [[nodiscard]] AdvisoryLock mode() const { return locks_.front().mode; }
  void add_key(PlacedAdvisory lock) { locks_.push_back(std::move(lock)); }

  void add_to(std::vector<Statement>& trip) override;
  void read(std::span<const Result> trip) override;
  [[nodiscard]] bool granted() const { return granted_; }

 private:
  TransactionState& state_;
  std::vector<PlacedAdvisory> locks_;
  std::optional<Wait> wait_;
  std::source_location where_;
  std::size_t statement_ = 0;
  std::vector<Key> event_keys_;
  std::optional<LockReport> report_;
  bool granted_ = false;
};

}  // namespace unknot::detail
