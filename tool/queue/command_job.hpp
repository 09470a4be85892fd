// Runs a command as a job's handler.
#pragma once

#include <string>
#include <vector>

#include <unknot/worker.hpp>

namespace unknot::tool {

/// EX_DATAERR: the input is wrong, so another attempt would not help.
inline constexpr int permanent_failure_status = 65;

/// Throws unless the command exits with 0.
void run_command_job(const std::vector<std::string>& command, const std::string& queue, Job& job);

}  // namespace unknot::tool
