// Turns a series of snapshots into one event when a wait passes a threshold, and one when it ends.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <unknot/lock_monitor.hpp>

namespace unknot::tool::watch {

struct WaitEvent {
  std::string text;  ///< one line, not yet safe to print
  nlohmann::ordered_json json;
};

class WaitEvents {
 public:
  explicit WaitEvents(std::chrono::milliseconds threshold) : threshold_(threshold) {}

  std::vector<WaitEvent> since_last(const LockSnapshot& snapshot);

 private:
  /// A statement in line for a row waits for several locks in turn. To its user that is one wait.
  struct Wait {
    Timestamp statement;
    Timestamp since;
    Timestamp last_seen;
    bool is_reported = false;
  };

  std::chrono::milliseconds threshold_;
  std::map<int, Wait> waits_;
};

}  // namespace unknot::tool::watch
