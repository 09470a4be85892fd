#include "system/descendants.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool {
namespace {

std::multimap<pid_t, pid_t> living_children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc", ignored}) {
    // pid (name) state parent ..., where the name may hold anything.
    std::ostringstream content;
    content << std::ifstream{entry.path() / "stat"}.rdbuf();
    const std::string stat = content.str();
    pid_t pid = 0;
    pid_t parent = 0;
    char state = 0;
    if (std::istringstream{entry.path().filename()} >> pid &&
        std::istringstream{stat.substr(stat.rfind(')') + 1)} >> state >> parent && state != 'Z') {
      children.emplace(parent, pid);
    }
  }
  return children;
}

/// Returns how many there were that this process may signal.
int signal_descendants(int number) {
  const auto children = living_children_by_parent();
  std::vector<pid_t> family{getpid()};
  int reached = 0;
  for (std::size_t next = 0; next < family.size(); ++next) {
    for (auto [child, end] = children.equal_range(family[next]); child != end; ++child) {
      family.push_back(child->second);
      reached += kill(child->second, number) == 0 ? 1 : 0;
    }
  }
  return reached;
}

}  // namespace

void adopt_orphans() {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw_errno("cannot keep track of the command's processes");
  }
}

void reap_orphans(pid_t spared) {
  for (;;) {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0 || ended.si_pid == spared) {
      return;
    }
    waitpid(ended.si_pid, nullptr, 0);
  }
}

void end_descendants(std::chrono::milliseconds grace) {
  const auto kill_at = std::chrono::steady_clock::now() + grace;
  if (grace.count() > 0) {
    signal_descendants(SIGTERM);
  }
  // Repeated, because a process may fork between the listing and the signal.
  while (signal_descendants(std::chrono::steady_clock::now() < kill_at ? 0 : SIGKILL) > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

}  // namespace unknot::tool
