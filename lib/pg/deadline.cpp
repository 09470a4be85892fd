#include "pg/deadline.hpp"

#include <condition_variable>
#include <mutex>

namespace unknot::pg {

void sleep_unless_stopped(const std::stop_token& stop, Clock::duration time) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, time, [] { return false; });
}

}  // namespace unknot::pg
