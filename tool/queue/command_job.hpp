// Runs a command as a job's handler.
#pragma once

#include <string>
#include <vector>

#include <unknot/worker.hpp>

namespace unknot::tool {

/// EX_DATAERR: the input is wrong, so another attempt would not help.
inline constexpr int permanent_failure_status = 65;
/// EX_TEMPFAIL: try again later.
inline constexpr int snooze_status = 75;

/// Returns false if the job was snoozed. Throws if it failed.
bool run_command_job(const std::vector<std::string>& command, const std::string& queue,
                     std::optional<std::chrono::milliseconds> snooze, Job& job);

}  // namespace unknot::tool
