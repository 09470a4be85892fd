#include "queue/command_job.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t kept_of_output = 64U << 10U;
constexpr std::size_t kept_of_errors = 4U << 10U;
constexpr std::chrono::seconds time_to_obey{2};

/// A file and not a pipe, so that a command need not read it.
FileDescriptor input_holding(const std::string& text) {
  FileDescriptor file{memfd_create("payload", MFD_CLOEXEC)};
  if (pwrite(file.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw_errno("cannot pass on the payload");
  }
  return file;
}

/// Keeps the start of standard output, and the end of standard error.
struct Capture {
  Pipe output_pipe;
  Pipe errors_pipe;
  std::string output;
  std::string errors;

  /// Returns whether there was anything to read.
  bool read_for(int milliseconds) {
    std::array<pollfd, 2> pipes{
        {{output_pipe.reader.get(), POLLIN, 0}, {errors_pipe.reader.get(), POLLIN, 0}}};
    const bool is_ready = poll(pipes.data(), pipes.size(), milliseconds) > 0;
    if (pipes[0].revents != 0) {
      output += read_from(output_pipe);
      output.resize(std::min(output.size(), kept_of_output));
    }
    if (pipes[1].revents != 0) {
      errors += read_from(errors_pipe);
      errors.erase(0, errors.size() - std::min(errors.size(), kept_of_errors));
    }
    return is_ready;
  }

  [[nodiscard]] bool is_open() const {
    return output_pipe.reader.get() >= 0 || errors_pipe.reader.get() >= 0;
  }

  static std::string read_from(Pipe& pipe) {
    std::string some = pipe.reader.read_some();
    if (some.empty()) {
      pipe.reader.close();
    }
    return some;
  }
};

/// The command leads a process group, so a stop reaches what it has started too.
int wait_for_end(Process& process, Capture& capture, const std::stop_token& stop) {
  constexpr int slice_ms = 20;
  std::optional<std::chrono::steady_clock::time_point> kill_at;
  std::optional<int> status;
  while (
      !(status = process.wait_for(std::chrono::milliseconds{capture.is_open() ? 0 : slice_ms}))) {
    const auto now = std::chrono::steady_clock::now();
    if (stop.stop_requested() && (!kill_at || now >= *kill_at)) {
      kill(-process.pid(), kill_at ? SIGKILL : SIGTERM);
      kill_at = now + time_to_obey;
    }
    capture.read_for(capture.is_open() ? slice_ms : 0);
  }
  if (kill_at) {
    kill(-process.pid(), SIGKILL);
  }
  for (int reads = 0; reads < 100 && capture.read_for(0); ++reads) {
  }
  return *status;
}

}  // namespace

bool run_command_job(const std::vector<std::string>& command, const std::string& queue,
                     std::optional<std::chrono::milliseconds> snooze, Job& job) {
  const FileDescriptor input = input_holding(job.payload());
  const std::optional<Timestamp> tick = job.tick();
  Capture capture;
  Process process{{.command = command,
                   .environment = {{"UNKNOT_JOB_ID", std::to_string(job.id())},
                                   {"UNKNOT_JOB_ATTEMPT", std::to_string(job.attempt())},
                                   {"UNKNOT_JOB_KEY", job.key()},
                                   {"UNKNOT_JOB_TICK", tick ? Codec<Timestamp>::encode(*tick) : ""},
                                   {"UNKNOT_QUEUE", queue}},
                   .input = input.get(),
                   .output = capture.output_pipe.writer.get(),
                   .errors = capture.errors_pipe.writer.get(),
                   .own_session = true,
                   .dies_with_parent = true}};
  capture.output_pipe.writer.close();
  capture.errors_pipe.writer.close();
  const int status = wait_for_end(process, capture, job.stop());
  if (snooze && status == snooze_status) {
    job.snooze(*snooze);
    return false;
  }
  job.set_result(capture.output);
  const std::string said = capture.errors.substr(0, capture.errors.find_last_not_of('\n') + 1);
  const std::string failure =
      fmt::format("exit status {}{}{}", status, said.empty() ? "" : ": ", said);
  if (status == permanent_failure_status) {
    throw PermanentFailure{failure};
  }
  if (status != 0) {
    throw std::runtime_error{failure};
  }
  return true;
}

}  // namespace unknot::tool
