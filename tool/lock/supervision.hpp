// Keeps a command from outliving its lock, even if unknot is killed with SIGKILL.
//
// unknot splits in two. The front is the process that the user started, and only relays signals.
// Its child, the holder, has the connection and runs the command. Whichever survives the other
// kills the command's processes. If it is the holder, it does so before it lets go of the lock.
#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

#include "system/process.hpp"

namespace unknot::tool {

/// Forks, so call it before starting any thread. In the holder it returns nothing, at once. In the
/// front it returns the holder's exit status.
std::optional<int> split_off_holder();

/// For the holder. Returns the command's status, or nothing if `lost` ended it: then it had `grace`
/// between SIGTERM and SIGKILL.
std::optional<int> run_while_held(ProcessOptions command, const std::stop_token& lost,
                                  std::chrono::milliseconds grace);

}  // namespace unknot::tool
