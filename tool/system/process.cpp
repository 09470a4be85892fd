#include "system/process.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <string_view>

#include <grp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <unknot/error.hpp>

#include "system/file_descriptor.hpp"

namespace unknot::tool {
namespace {

std::vector<std::string> environment_for(const ProcessOptions& options) {
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name{text.substr(0, text.find('='))};
    if (!options.environment.contains(name) && !options.unset.contains(name)) {
      entries.emplace_back(text);
    }
  }
  for (const auto& [name, value] : options.environment) {
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool redirect(int from, int to) {
  return from < 0 || dup2(from, to) >= 0;
}

/// Runs between fork and exec, so it must not allocate.
bool prepare_child(const ProcessOptions& options) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (options.dies_with_parent && prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) {
    return false;
  }
  if (options.own_session && setsid() < 0) {
    return false;
  }
  if (options.user && (setgroups(0, nullptr) != 0 || setgid(options.user->gid) != 0 ||
                       setuid(options.user->uid) != 0 || chdir("/") != 0)) {
    return false;
  }
  return redirect(options.input, STDIN_FILENO) && redirect(options.output, STDOUT_FILENO) &&
         redirect(options.errors, STDERR_FILENO);
}

}  // namespace

void require_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const bool is_searched = name.find('/') == std::string::npos && path != nullptr;
  std::istringstream directories{is_searched ? path : "."};
  for (std::string directory; std::getline(directories, directory, ':');) {
    const std::filesystem::path file = std::filesystem::path{directory} / name;
    if (access(file.c_str(), X_OK) == 0 && !std::filesystem::is_directory(file)) {
      return;
    }
  }
  throw UsageError{{.message = "cannot run " + name + ": there is no such program",
                    .hint = "Check the command after --."}};
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Process::Process(const ProcessOptions& options) {
  std::vector<std::string> words = options.command;
  std::vector<std::string> variables = environment_for(options);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  Pipe launch_failure;

  pid_ = fork();
  if (pid_ < 0) {
    throw_errno("cannot start a process");
  }
  if (pid_ == 0) {
    if (prepare_child(options)) {
      execvpe(argv.front(), argv.data(), envp.data());
    }
    const int reason = errno;
    [[maybe_unused]] const auto written =
        write(launch_failure.writer.get(), &reason, sizeof reason);
    _exit(127);
  }

  launch_failure.writer.close();
  if (const std::string report = launch_failure.reader.read_some(); report.size() == sizeof(int)) {
    int reason = 0;
    std::memcpy(&reason, report.data(), sizeof reason);
    wait();
    throw LaunchError{reason, std::generic_category(), "cannot run " + options.command.front()};
  }
}

Process::~Process() {
  signal(SIGKILL);
  wait();
}

void Process::signal(int number) const {
  if (!status_) {
    kill(pid_, number);
  }
}

int Process::wait() {
  if (!status_) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    status_ = shell_status(status);
  }
  return *status_;
}

std::optional<int> Process::wait_for(std::chrono::milliseconds limit) {
  if (status_) {
    return status_;
  }
  const FileDescriptor handle{static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))};
  if (handle.get() < 0) {
    throw_errno("cannot watch a process");
  }
  pollfd exit{.fd = handle.get(), .events = POLLIN, .revents = 0};
  const bool exited = TEMP_FAILURE_RETRY(poll(&exit, 1, static_cast<int>(limit.count()))) > 0;
  return exited ? std::optional{wait()} : std::nullopt;
}

}  // namespace unknot::tool
