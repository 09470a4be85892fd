// Logs a service's own lock waits. A real one would call log_waits() on a timer.
#include <iostream>
#include <thread>

#include <unknot/unknot.hpp>

namespace {

bool log_waits(unknot::LockMonitor& monitor) {
  const unknot::LockSnapshot snapshot = monitor.snapshot();
  for (const unknot::SeenSession& session : snapshot.sessions) {
    if (session.waits_for && session.waited > std::chrono::milliseconds{100}) {
      std::cout << session.query << " waits for row " << session.waits_for->key << '\n';
      return true;
    }
  }
  return false;
}

}  // namespace

int main() {
  unknot::Connection holder{""};
  holder.exec_script("BEGIN; SELECT FROM accounts WHERE id = 1 FOR UPDATE");
  const std::jthread waiter{
      [] { unknot::Connection{""}.exec("SELECT FROM accounts WHERE id = 1 FOR SHARE"); }};

  unknot::LockMonitor monitor{""};
  while (!log_waits(monitor)) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  holder.exec("COMMIT");
}
