#include "system/signal_queue.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <unistd.h>

namespace unknot::tool {
namespace {

std::atomic<int> queue_writer = -1;

void enqueue(SignalQueue::Event event) {
  const int saved_errno = errno;
  [[maybe_unused]] const auto written = write(queue_writer, &event, sizeof event);
  errno = saved_errno;
}

void enqueue_signal(int number, siginfo_t* info, void* /*context*/) {
  const bool is_keyboard = number == SIGINT || number == SIGQUIT;
  enqueue({.number = number, .from_terminal = is_keyboard && info->si_code == SI_KERNEL});
}

}  // namespace

SignalQueue::SignalQueue(std::initializer_list<int> numbers) {
  fcntl(pipe_.writer.get(), F_SETFL, O_NONBLOCK);
  queue_writer = pipe_.writer.get();
  for (const int number : numbers) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN || number == SIGCHLD) {
      previous_[number] = action;
      action.sa_sigaction = enqueue_signal;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
      sigaction(number, &action, nullptr);
    }
  }
}

SignalQueue::~SignalQueue() {
  for (const auto& [number, action] : previous_) {
    sigaction(number, &action, nullptr);
  }
  queue_writer = -1;
}

SignalQueue::Event SignalQueue::next() const {
  Event event{};
  if (TEMP_FAILURE_RETRY(read(pipe_.reader.get(), &event, sizeof event)) != sizeof event) {
    throw_errno("cannot wait for signals");
  }
  return event;
}

void SignalQueue::wake() {
  enqueue({.number = 0, .from_terminal = false});
}

}  // namespace unknot::tool
