// Work that must happen when a scope ends, and also if SIGINT, SIGTERM, SIGHUP or SIGPIPE ends the
// program first. After a signal the pending cleanups run on a thread of their own, newest first,
// and the program then dies of that signal.
#pragma once

#include <functional>
#include <list>

namespace unknot::tool {

class Cleanup {
 public:
  /// A signal cannot fall between `set_up` and the registration of `action`. Errors that `action`
  /// throws are printed.
  Cleanup(const std::function<void()>& set_up, std::function<void()> action);
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  /// Once a signal is being handled this never returns, so the errors that the cleanups cause in
  /// other threads are not reported.
  ~Cleanup();

 private:
  std::list<std::function<void()>>::iterator action_;
};

}  // namespace unknot::tool
