// Limits, pauses and periodic jobs. They are stored in the database, and bind all workers.
#pragma once

#include <chrono>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>

#include <unknot/queue.hpp>

namespace unknot {

struct QueueLimit {
  std::string queue{};
  /// Empty for the whole queue. "*" for each key that has no limit of its own.
  std::optional<std::string> limit_key{};
  /// The most jobs running at once.
  std::optional<int> running{};
  /// The most jobs started in any second. 0.1 is one in ten seconds.
  std::optional<double> per_second{};
};

/// Replaces the limit for this queue and key. With neither number, it removes it.
void set_limit(Transaction& tx, const QueueLimit& limit,
               std::source_location where = std::source_location::current());

/// A paused queue takes jobs and starts none.
void set_paused(Transaction& tx, std::string_view queue, bool paused,
                std::source_location where = std::source_location::current());

struct Schedule {
  std::string name{};  ///< unique in the job's queue
  /// Enqueued at each tick. It may have no `run_at` and no `delay`.
  NewJob job{};
  /// Give one of these two. `cron` has five fields, as in "30 9 * * mon-fri".
  std::optional<std::string> cron{};
  std::optional<std::chrono::milliseconds> every{};
  std::string time_zone = "UTC";
  /// No tick comes before this, and `every` counts from it. By default, when it is first set.
  std::optional<Timestamp> starts_at{};
  /// Whether the ticks that pass while no worker runs are made up.
  bool catch_up = false;
};

/// Adds or replaces a schedule, and returns its next tick. Safe to call at every start-up.
Timestamp set_schedule(Transaction& tx, const Schedule& schedule,
                       std::source_location where = std::source_location::current());
/// False if there is none of that name.
bool remove_schedule(Transaction& tx, std::string_view queue, std::string_view name,
                     std::source_location where = std::source_location::current());

}  // namespace unknot
