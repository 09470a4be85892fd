#include "monitor/wait_cycles.hpp"

#include <algorithm>
#include <unordered_map>

#include "monitor/snapshot.hpp"

namespace unknot::monitor {
namespace {

/// Depth first. A session is done once it is in a cycle, or is known to lead to none.
class CycleSearch {
 public:
  explicit CycleSearch(const LockSnapshot& snapshot) : snapshot_(snapshot) {}

  void visit(int pid) {
    if (const auto [entry, is_new] = is_done_.try_emplace(pid, false); !is_new) {
      if (!entry->second) {
        close_cycle_at(pid);
      }
      return;
    }
    path_.push_back(pid);
    for (const int blocker : session_with(snapshot_, pid)->blocked_by) {
      if (!is_done_[pid]) {
        visit(blocker);
      }
    }
    is_done_[pid] = true;
    path_.pop_back();
  }

  std::vector<std::vector<int>> cycles;

 private:
  void close_cycle_at(int pid) {
    cycles.emplace_back(std::ranges::find(path_, pid), path_.end());
    for (const int member : cycles.back()) {
      is_done_[member] = true;
    }
  }

  const LockSnapshot& snapshot_;
  std::unordered_map<int, bool> is_done_;
  std::vector<int> path_;
};

}  // namespace

std::vector<std::vector<int>> wait_cycles(const LockSnapshot& snapshot) {
  CycleSearch search{snapshot};
  for (const SeenSession& session : snapshot.sessions) {
    search.visit(session.pid);
  }
  return search.cycles;
}

}  // namespace unknot::monitor
