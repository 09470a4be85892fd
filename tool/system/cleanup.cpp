#include "system/cleanup.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <mutex>
#include <thread>

#include <semaphore.h>
#include <unistd.h>

namespace unknot::tool {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::list<std::function<void()>> actions;
};

sem_t signal_arrived;
std::atomic<int> first_signal = 0;

void run(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    std::cerr << "unknot: could not clean up: " << error.what() << '\n';
  }
}

void note_signal(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
  sem_post(&signal_arrived);
}

[[noreturn]] void clean_up_and_die(Registry& registry) {
  const std::scoped_lock lock{registry.mutex};
  for (const auto& action : registry.actions) {
    run(action);
  }
  static_cast<void>(std::signal(first_signal, SIG_DFL));
  static_cast<void>(std::raise(first_signal));
  _exit(128 + first_signal);
}

Registry& watch_signals() {
  static Registry& registry = *new Registry;  // never destroyed: the thread may outlive main()
  sem_init(&signal_arrived, 0, 0);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // nohup's choice stands.
    if (std::signal(number, note_signal) == SIG_IGN && number == SIGHUP) {
      static_cast<void>(std::signal(number, SIG_IGN));
    }
  }
  std::thread{[] {
    TEMP_FAILURE_RETRY(sem_wait(&signal_arrived));
    clean_up_and_die(registry);
  }}.detach();
  return registry;
}

Registry& the_registry() {
  static Registry& registry = watch_signals();
  return registry;
}

}  // namespace

Cleanup::Cleanup(const std::function<void()>& set_up, std::function<void()> action) {
  Registry& registry = the_registry();
  const std::scoped_lock lock{registry.mutex};
  set_up();
  action_ = registry.actions.insert(registry.actions.begin(), std::move(action));
}

Cleanup::~Cleanup() {
  Registry& registry = the_registry();
  const std::scoped_lock lock{registry.mutex};
  if (first_signal != 0) {
    clean_up_and_die(registry);
  }
  run(*action_);
  registry.actions.erase(action_);
}

}  // namespace unknot::tool
