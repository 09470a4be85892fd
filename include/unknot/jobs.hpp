// Looks at jobs and changes them, from outside their handlers.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/pool.hpp>
#include <unknot/transaction.hpp>

namespace unknot {

enum class JobState {
  blocked,  ///< behind an earlier job with its ordering key
  scheduled,
  waiting,
  running,
  completed,
  dead,
  cancelled,
};

/// The enumerator's name.
std::string_view to_string(JobState state);

struct JobInfo {
  std::int64_t id = 0;
  std::string queue{};
  JobState state = JobState::waiting;
  std::string payload{};
  int priority = 0;
  int attempts = 0;
  int max_attempts = 0;
  Timestamp created_at{};
  Timestamp run_at{};
  std::optional<Timestamp> finished_at{};
  std::optional<std::string> dedup_key{};
  std::optional<std::string> ordering_key{};
  std::optional<std::string> limit_key{};
  std::string result{};
  std::string last_error{};
};

/// A job matches if it meets every field that is set.
struct JobFilter {
  std::optional<std::string> queue{};
  std::optional<JobState> state{};
  std::optional<std::string> limit_key{};
  std::optional<std::string> error_contains{};
  std::optional<Timestamp> finished_after{};
  /// To get the next page of a list, the id of the last job of this one.
  std::optional<std::int64_t> before_id{};
};

std::optional<JobInfo> get_job(Transaction& tx, std::int64_t id,
                               std::source_location where = std::source_location::current());
/// Newest first.
std::vector<JobInfo> list_jobs(Transaction& tx, const JobFilter& filter = {},
                               std::size_t max_jobs = 50,
                               std::source_location where = std::source_location::current());

/// False unless the job is unfinished. A running one is told to stop at its next heartbeat.
bool cancel_job(Transaction& tx, std::int64_t id,
                std::source_location where = std::source_location::current());
/// Runs a scheduled job now, or a dead or cancelled one afresh. False for any other, and if an
/// unfinished job has its dedup key.
bool retry_job(Transaction& tx, std::int64_t id,
               std::source_location where = std::source_location::current());
/// Returns how many. Of those that share a dedup key, only the newest is retried.
std::int64_t retry_dead_jobs(Transaction& tx, const JobFilter& filter,
                             std::source_location where = std::source_location::current());

/// Returns the job once it is completed, dead or cancelled, or as it stands at the timeout or the
/// stop. Throws UsageError if there is none with this id.
JobInfo wait_for_job(Pool& pool, std::int64_t id, std::chrono::milliseconds timeout,
                     const std::stop_token& stop = {},
                     std::source_location where = std::source_location::current());

struct QueueStats {
  std::string queue{};
  std::map<JobState, std::int64_t> jobs{};  ///< has every state
  /// For how long the oldest waiting job has been due.
  std::optional<std::chrono::milliseconds> longest_wait{};
  bool paused = false;
};

/// For one queue, or by default for each that has a job or a limit.
std::vector<QueueStats> queue_stats(Transaction& tx, const std::optional<std::string>& queue = {},
                                    std::source_location where = std::source_location::current());

}  // namespace unknot
