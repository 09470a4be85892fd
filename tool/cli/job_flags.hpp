// The flags that describe a job, whether it is added once or by a schedule.
#pragma once

#include <vector>

#include <unknot/queue.hpp>

#include "cli/command.hpp"

namespace unknot::tool {

inline std::vector<Flag> with_job_flags(std::vector<Flag> flags, NewJob& job) {
  flags.insert(
      flags.end(),
      {{"--priority", &job.priority, "Lower numbers run first", "N"},
       {"--dedup-key", &job.dedup_key, "Add nothing if an unfinished job has this key", "KEY"},
       {"--ordering-key", &job.ordering_key, "Jobs with this key run one at a time, in order",
        "KEY"},
       {"--limit-key", &job.limit_key, "Whose job it is, for `unknot queue limit`", "KEY"},
       {"--max-attempts", &job.max_attempts, "Then the job is dead", "N"},
       {"--time-limit", &job.time_limit, "Stop an attempt after this long", "TIME"}});
  return flags;
}

}  // namespace unknot::tool
