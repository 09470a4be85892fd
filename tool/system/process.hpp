// A child process, started without a shell.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <sys/types.h>

#include "system/user.hpp"

namespace unknot::tool {

struct ProcessOptions {
  /// The first word is looked up in PATH.
  std::vector<std::string> command;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment{};
  std::set<std::string> unset{};
  /// Descriptors for the standard streams, or -1 to share this process's.
  int input = -1;
  int output = -1;
  int errors = -1;
  std::optional<User> user{};
  /// Out of reach of the terminal's Ctrl-C.
  bool own_session = false;
  /// Killed if the thread that started it ends.
  bool dies_with_parent = false;
};

/// The program could not be run at all.
struct LaunchError : std::system_error {
  using std::system_error::system_error;
};

/// Throws UsageError unless it is an executable file, or one in PATH.
void require_program(const std::string& name);

/// A status from waitpid() as a shell gives it: 128 plus the number of a fatal signal.
int shell_status(int wait_status);

class Process {
 public:
  explicit Process(const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills the process if it still runs.
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;

  /// See shell_status().
  int wait();
  std::optional<int> wait_for(std::chrono::milliseconds limit);

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace unknot::tool
