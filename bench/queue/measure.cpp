#include <algorithm>
#include <atomic>
#include <future>
#include <iostream>
#include <semaphore>
#include <thread>

#include <fmt/core.h>
#include <malloc.h>

#include <unknot/unknot.hpp>

#include "benchmark.hpp"
#include "load.hpp"
#include "server/scratch_database.hpp"

namespace unknot::bench {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr int handlers = 16;

/// A database of its own for each measurement, so that none inherits another's dead rows.
class FreshQueue {
 public:
  explicit FreshQueue(const tool::PrivateServer& server) : database_(server.conninfo()) {
    migrate(pool);
  }

  void preload(int due, int later = 0) {
    Connection connection = pool.acquire();
    connection.exec(
        "SELECT count(unknot.enqueue('noop', run_at => now() + '1 day')) FROM generate_series(1, "
        "$1)",
        later);
    connection.exec("SELECT count(unknot.enqueue('noop')) FROM generate_series(1, $1)", due);
    connection.exec("VACUUM ANALYZE");
  }

  std::jthread start_worker(const std::function<void(Job&)>& handler) {
    return std::jthread{[this, handler](const std::stop_token& stop) {
      work(pool, {.queue = "noop", .concurrency = handlers}, handler, stop);
    }};
  }

  /// From the first job's start to the last one's, as for the peers.
  double drain(int jobs) {
    std::atomic<int> done = 0;
    Clock::time_point start;
    std::binary_semaphore drained{0};
    std::jthread worker = start_worker([&](Job& /*job*/) {
      if (const int number = ++done; number == 1) {
        start = Clock::now();
      } else if (number == jobs) {
        drained.release();
      }
    });
    drained.acquire();
    const double speed = jobs / Seconds{Clock::now() - start}.count();
    heap_megabytes = static_cast<double>(mallinfo2().uordblks) / 1e6;
    worker = {};
    if (pool.acquire()
            .exec("SELECT count(*) FROM unknot.jobs WHERE state = 'completed'")
            .value<int>() < jobs) {
      throw std::runtime_error{"some jobs were not recorded as completed"};
    }
    return speed;
  }

  [[nodiscard]] std::string conninfo() const { return database_.conninfo(); }

 private:
  tool::ScratchDatabase database_;

 public:
  Pool pool{database_.conninfo(), {.size = handlers}};
  double heap_megabytes = 0;
};

double peer_figure(const tool::PrivateServer& server, const std::string& task, int amount) {
  const tool::ScratchDatabase database{server.conninfo()};
  const std::string url = fmt::format("postgresql://postgres@localhost/{}?host={}", database.name(),
                                      server.directory().string());
  const std::string script = UNKNOT_QUEUE_PEERS "/peers.js";
  const std::string text = output_of({"node", script, task, url, std::to_string(amount)});
  return std::stod(text.substr(text.rfind("figure ") + 7));
}

double drain_speed(const tool::PrivateServer& server, int due, int later, Report& report) {
  FreshQueue queue{server};
  queue.preload(due, later);
  const double speed = queue.drain(due);
  report.add_figure(fmt::format("drain_of_{}.per_second", due + later), speed);
  report.add_figure(fmt::format("drain_of_{}.heap_mb", due + later), queue.heap_megabytes);
  return speed;
}

/// An enqueue notifies only while a worker is idle, which shows as an advisory lock.
double enqueue_speed(const tool::PrivateServer& server, std::chrono::milliseconds duration,
                     bool notifies) {
  FreshQueue queue{server};
  Connection idle_worker{queue.conninfo()};
  if (notifies) {
    idle_worker.exec("SELECT pg_advisory_lock(1970170737, hashtext('noop'))");
  }
  return run_load(std::vector(handlers, blocking([&](Random& /*random*/) {
                                enqueue(queue.pool, {.queue = "noop"});
                              })),
                  duration)
      .per_second;
}

double idle_p99_ms(const tool::PrivateServer& server, int samples) {
  FreshQueue queue{server};
  std::promise<Clock::time_point> started;
  const std::jthread worker =
      queue.start_worker([&](Job& /*job*/) { std::exchange(started, {}).set_value(Clock::now()); });
  std::vector<double> delays;
  for (int sample = -50; sample < samples; ++sample) {
    std::this_thread::sleep_for(5ms);
    auto end = started.get_future();
    const Clock::time_point start = Clock::now();
    enqueue(queue.pool, {.queue = "noop"});
    if (const Seconds delay = end.get() - start; sample >= 0) {
      delays.push_back(delay.count() * 1000);
    }
  }
  std::ranges::sort(delays);
  return delays.at(delays.size() * 99 / 100);
}

double one_claim_per_transaction(const tool::PrivateServer& server) {
  FreshQueue queue{server};
  queue.preload(20'000);
  const auto claim_one = [](Transaction& tx) {
    tx.exec(R"(UPDATE unknot.jobs SET state = 'completed', finished_at = now() WHERE id = (
                 SELECT id FROM unknot.jobs WHERE state = 'waiting' AND lost_leases < 2 AND queue = 'noop'
                 ORDER BY priority, run_at, id LIMIT 1 FOR UPDATE SKIP LOCKED))");
  };
  return run_load(std::vector(handlers, blocking([&](Random& /*random*/) {
                                transact(queue.pool, claim_one);
                              })),
                  500ms)
      .per_second;
}

/// Rounds of filling and draining go on under the snapshot until `age` has passed.
double speed_kept_under_snapshot(const tool::PrivateServer& server, int jobs,
                                 std::chrono::seconds age) {
  FreshQueue queue{server};
  const auto one_round = [&] {
    queue.pool.acquire().exec("SELECT count(unknot.enqueue('noop')) FROM generate_series(1, $1)",
                              jobs);
    return queue.drain(jobs);
  };
  const double before = one_round();
  Connection reader = queue.pool.acquire();
  reader.exec_script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  for (const Clock::time_point end = Clock::now() + age; Clock::now() < end;) {
    one_round();
  }
  return one_round() / before;
}

}  // namespace

Report measure_queue(const tool::PrivateServer& server, bool quick) {
  const int jobs = quick ? 30'000 : 200'000;
  const int samples = quick ? 500 : 3000;
  const int enqueue_ms = quick ? 700 : 2000;
  const int rounds = quick ? 1 : 3;
  Report report;
  const auto compare = [&](const std::string& name, const std::string& unit, double ours,
                           double theirs) {
    report.add_figure(fmt::format("{}.unknot.{}", name, unit), ours);
    report.add_figure(fmt::format("{}.graphile.{}", name, unit), theirs);
    report.add_ratio(name + "_vs_graphile", unit == "p99_ms" ? theirs / ours : ours / theirs);
  };
  double drained = 0;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    drained = drain_speed(server, jobs, 0, report);
    compare("drain", "per_second", drained, peer_figure(server, "graphileDrain", jobs));
    const std::chrono::milliseconds enqueueing{enqueue_ms};
    const double theirs = peer_figure(server, "graphileEnqueue", enqueue_ms);
    compare("enqueue", "per_second", enqueue_speed(server, enqueueing, false), theirs);
    compare("enqueue_notifying", "per_second", enqueue_speed(server, enqueueing, true), theirs);
    const double p99 = idle_p99_ms(server, samples);
    compare("latency", "p99_ms", p99, peer_figure(server, "graphileLatency", samples));
  }
  std::cerr << "other peers, a large backlog, an old snapshot\n";
  report.add_figure("drain.pg_boss.per_second", peer_figure(server, "bossDrain", jobs / 4));
  report.add_figure("drain.one_per_transaction.per_second", one_claim_per_transaction(server));
  report.add_ratio("large_backlog_kept",
                   drain_speed(server, jobs, (quick ? 3 : 9) * jobs, report) / drained);
  report.add_ratio("old_snapshot_kept",
                   speed_kept_under_snapshot(server, jobs / 2, quick ? 5s : 30s));
  return report;
}

}  // namespace unknot::bench
