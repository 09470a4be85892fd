// A job that a worker has claimed.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <unknot/codec.hpp>

#include "pg/deadline.hpp"

namespace unknot::detail {

class JobStore;

struct HeldJob {
  enum class End { completed, failed, failed_for_good, snoozed, unstarted, interrupted };

  JobStore* store = nullptr;  ///< null for a TestJob
  std::int64_t id = 0;
  /// Every later write to the job names this, so none can succeed once the job is another's.
  std::int64_t claim = 0;
  int attempt = 0;
  int priority = 0;
  Timestamp run_at{};
  Timestamp created_at{};
  std::optional<Timestamp> tick{};
  std::optional<std::chrono::milliseconds> time_limit{};
  std::chrono::milliseconds lease{};
  /// Empty until it has been fetched, if it is large.
  std::string payload{};
  std::size_t payload_size = 0;
  bool is_suspect = false;
  bool has_ordering_key = false;
  /// Its row's ctid when it was claimed. Empty once the row is known to have moved.
  std::string address{};

  /// These belong to the worker's board, and its mutex.
  pg::Deadline claimed_at{};
  pg::Deadline renewed_at{};
  pg::Deadline time_is_up = pg::no_deadline;
  std::optional<End> stopped_as{};
  std::string stop_reason{};
  bool is_settled = false;
  std::stop_source stop{};

  /// These belong to its handler's thread until it ends.
  End end = End::unstarted;
  std::string result{};
  std::string error{};
  std::optional<std::chrono::milliseconds> snooze{};
  /// The last pause of its heartbeats, if there was one.
  std::chrono::milliseconds pause{};
  pg::Deadline pause_ends_at{};
};

using HeldJobs = std::vector<std::shared_ptr<HeldJob>>;

/// What the server will accept, of at most 64 KiB. Other bytes become question marks.
std::string storable_text(std::string text, bool only_ascii = false);

}  // namespace unknot::detail
