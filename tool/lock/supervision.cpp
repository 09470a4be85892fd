#include "lock/supervision.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/descendants.hpp"
#include "system/signal_queue.hpp"

namespace unknot::tool {
namespace {

constexpr std::chrono::milliseconds no_grace{0};
// Any signal would do that nobody else sends.
constexpr int front_died = SIGPWR;

bool asks_to_end(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

bool should_forward(SignalQueue::Event event) {
  const bool for_command =
      asks_to_end(event.number) || event.number == SIGUSR1 || event.number == SIGUSR2;
  return for_command && !event.from_terminal;
}

int relay_signals(pid_t holder) {
  const SignalQueue signals{SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  int status = 0;
  while (waitpid(holder, &status, WNOHANG) == 0) {
    if (const SignalQueue::Event event = signals.next(); should_forward(event)) {
      kill(holder, event.number);
    }
  }
  if (WIFSIGNALED(status)) {
    end_descendants(no_grace);
  }
  return shell_status(status);
}

}  // namespace

std::optional<int> split_off_holder() {
  adopt_orphans();
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // if ignored, no status would be kept
  const pid_t front = getpid();
  const pid_t holder = fork();
  if (holder < 0) {
    throw_errno("cannot start a process");
  }
  if (holder > 0) {
    return relay_signals(holder);
  }

  // Until there is a command to clean up after, the holder can simply die with the front.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != front) {
    _exit(1);
  }
  adopt_orphans();
  // Ctrl-Z stops the command, but must not stop the heartbeats.
  sigset_t suspension;
  sigemptyset(&suspension);
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) {
    sigaddset(&suspension, number);
  }
  sigprocmask(SIG_BLOCK, &suspension, nullptr);
  return std::nullopt;
}

std::optional<int> run_while_held(ProcessOptions command, const std::stop_token& lost,
                                  std::chrono::milliseconds grace) {
  const SignalQueue signals{SIGCHLD, SIGINT,  SIGTERM, SIGHUP,
                            SIGQUIT, SIGUSR1, SIGUSR2, front_died};
  prctl(PR_SET_PDEATHSIG, front_died);
  const std::stop_callback wake_on_loss{lost, SignalQueue::wake};
  command.dies_with_parent = true;
  Process process{command};

  bool was_asked_to_end = false;
  for (;;) {
    const SignalQueue::Event event = signals.next();
    was_asked_to_end = was_asked_to_end || asks_to_end(event.number);
    if (event.number == front_died) {
      end_descendants(no_grace);
      return process.wait();
    }
    if (lost.stop_requested()) {
      end_descendants(grace);
      return std::nullopt;
    }
    if (const std::optional<int> status = process.wait_for(std::chrono::milliseconds{0})) {
      // A shell that is interrupted leaves its children running.
      if (was_asked_to_end || *status > 128) {
        end_descendants(grace);
      }
      return status;
    }
    reap_orphans(process.pid());
    if (should_forward(event)) {
      process.signal(event.number);
    }
  }
}

}  // namespace unknot::tool
