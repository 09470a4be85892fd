// All the processes below this one, wherever they have moved their session or process group.
#pragma once

#include <chrono>

#include <sys/types.h>

namespace unknot::tool {

/// From now on, orphaned descendants become this process's children, and so can still be found.
void adopt_orphans();

/// Collects the adopted children that have ended, and stops at `spared`, which its owner waits for.
void reap_orphans(pid_t spared);

/// Sends SIGTERM, and SIGKILL to whatever is left after `grace`. Returns once all have ended.
void end_descendants(std::chrono::milliseconds grace);

}  // namespace unknot::tool
