#include <list>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include <unknot/unknot.hpp>

#include "benchmark.hpp"
#include "load.hpp"

namespace unknot::bench {
namespace {

constexpr std::size_t waiters = 300;

/// `wait_sql` may use {} for the waiter's number.
void time_snapshots(const std::string& conninfo, const std::string& name,
                    const std::string& hold_sql, const std::string& wait_sql, Report& report) {
  std::list<std::jthread> threads;
  Connection holder{conninfo};
  holder.exec_script("BEGIN; " + hold_sql);
  for (std::size_t number = 1; number <= waiters; ++number) {
    threads.emplace_back(
        [connection = Connection{conninfo},
         sql = fmt::format(fmt::runtime(wait_sql), number)]() mutable { connection.exec(sql); });
  }
  LockMonitor monitor{conninfo};
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds{30};
  for (int timed = 0; timed < 21;) {
    const Clock::time_point start = Clock::now();
    const LockSnapshot snapshot = monitor.snapshot();
    const std::chrono::duration<double, std::milli> took = Clock::now() - start;
    if (snapshot.sessions.size() == waiters + 1 && snapshot.roots.size() == 1) {
      report.add_figure(name + ".snapshot_ms", took.count());
      ++timed;
    } else if (start > deadline) {
      throw std::runtime_error{"the snapshot does not show every waiter"};
    }
  }
}

}  // namespace

Report measure_watch(const tool::PrivateServer& /*server*/, bool /*quick*/) {
  const tool::PrivateServer server{{.settings = {{"max_connections", "400"}}}};
  Connection{server.conninfo()}.exec_script(
      "CREATE TABLE stock (id integer PRIMARY KEY, count integer); "
      "INSERT INTO stock SELECT generate_series(1, 1000), 0");
  Report report;
  time_snapshots(server.conninfo(), "one_table", "LOCK stock", "SELECT FROM stock", report);
  time_snapshots(server.conninfo(), "one_row", "UPDATE stock SET count = 1 WHERE id = 1",
                 "UPDATE stock SET count = 2 WHERE id = 1", report);
  time_snapshots(server.conninfo(), "a_row_each", "UPDATE stock SET count = 1",
                 "UPDATE stock SET count = 2 WHERE id = {}", report);
  return report;
}

}  // namespace unknot::bench
