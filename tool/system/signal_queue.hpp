// Turns signals into events that a loop reads one by one. One at a time per process.
#pragma once

#include <csignal>
#include <initializer_list>
#include <map>

#include "system/file_descriptor.hpp"

namespace unknot::tool {

class SignalQueue {
 public:
  struct Event {
    int number;
    /// The terminal sends to the whole foreground group, so children have had it too.
    bool from_terminal;
  };

  /// Signals that are being ignored stay ignored, for children too. SIGCHLD is the exception.
  SignalQueue(std::initializer_list<int> numbers);
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue();

  [[nodiscard]] Event next() const;
  /// Queues an event with the number 0, from any thread.
  static void wake();

 private:
  Pipe pipe_;
  std::map<int, struct sigaction> previous_;
};

}  // namespace unknot::tool
