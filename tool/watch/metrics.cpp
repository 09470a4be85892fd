#include "watch/metrics.hpp"

#include <map>
#include <mutex>

#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <unknot/error.hpp>

#include "monitor/snapshot.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/watch_wording.hpp"
#include "system/sockets.hpp"

namespace unknot::tool::watch {
namespace {

using Family = prometheus::MetricFamily;
using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::string_view deadlocks_sql = R"(
  SELECT datname::text, pg_stat_get_db_deadlocks(oid) FROM pg_database WHERE datallowconn ORDER BY 1)";

// Each branch has a partial index, so finished jobs cost nothing.
constexpr std::string_view queue_depth_sql = R"(
  SELECT queue, state, count(*), date_part('epoch', clock_timestamp() - min(run_at)),
         sum(attempts - (state = 'running')::int)
  FROM (SELECT queue, state, run_at, attempts FROM unknot.jobs WHERE state = 'waiting' AND lost_leases < 2
        UNION ALL SELECT queue, state, run_at, attempts FROM unknot.jobs WHERE state = 'waiting' AND lost_leases >= 2
        UNION ALL SELECT queue, state, run_at, attempts FROM unknot.jobs WHERE state = 'scheduled'
        UNION ALL SELECT queue, state, run_at, attempts FROM unknot.jobs WHERE state = 'running'
        UNION ALL SELECT queue, state, run_at, attempts FROM unknot.jobs WHERE state = 'dead'
        UNION ALL SELECT queue, state, run_at, attempts FROM unknot.jobs
                  WHERE state = 'blocked' AND ordering_key IS NOT NULL AND finished_at IS NULL) AS jobs
  GROUP BY queue, state ORDER BY queue, state LIMIT 5000)";

Family family(const char* name, const char* help,
              prometheus::MetricType type = prometheus::MetricType::Gauge) {
  return {.name = name, .help = help, .type = type, .metric = {}};
}

void add(Family& family, Labels labels, double value) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  for (auto& label : labels) {
    label.value = printable(label.value);
  }
  metric.label = std::move(labels);
  metric.gauge.value = value;
  metric.counter.value = value;
}

template <class Number>
Family gauge(const char* name, const char* help, Number value) {
  Family one = family(name, help);
  add(one, {}, static_cast<double>(value));
  return one;
}

class Collector : public prometheus::Collectable {
 public:
  explicit Collector(monitor::Probe& probe) : probe_(probe) {}

  /// What cannot be read is left out, and never shown as 0.
  std::vector<Family> Collect() const override {
    const std::scoped_lock lock{mutex_};
    const pg::Deadline deadline = probe_.deadline();
    std::vector<Family> families;
    try {
      families = lock_metrics(monitor::take_snapshot(probe_, false));
      add_deadlocks(families, deadline);
      add_queues(families, deadline);
      was_up_ = true;
    } catch (const std::exception& error) {
      if (std::exchange(was_up_, false)) {
        print_error(error);
      }
    }
    families.push_back(gauge("unknot_up", "Whether the server answered.", was_up_));
    return families;
  }

 private:
  static std::vector<Family> lock_metrics(const LockSnapshot& snapshot) {
    return {
        gauge("unknot_lock_waiters", "Sessions waiting for a lock.", waiters_in(snapshot)),
        gauge("unknot_lock_root_blockers", "Sessions that block others and wait for nobody.",
              snapshot.roots.size()),
        gauge("unknot_longest_lock_wait_seconds", "The longest current wait for a lock.",
              json_seconds(longest_wait_in(snapshot))),
        gauge("unknot_oldest_idle_transaction_seconds",
              "The age of the oldest transaction whose session is idle and not hidden.",
              json_seconds(snapshot.oldest_idle_transaction)),
        gauge("unknot_hidden_sessions", "Sessions whose state is hidden without pg_read_all_stats.",
              snapshot.hidden_sessions)};
  }

  void add_deadlocks(std::vector<Family>& families, pg::Deadline deadline) const {
    if (const auto counts = probe_.try_ask(detail::bind(deadlocks_sql), deadline)) {
      Family& deadlocks = families.emplace_back(family("unknot_deadlocks_total",
                                                       "Deadlocks that the server has broken.",
                                                       prometheus::MetricType::Counter));
      for (const Row row : *counts) {
        add(deadlocks, {{"database", row.get<std::string>(0)}}, row.get<double>(1));
      }
    }
  }

  void add_queues(std::vector<Family>& families, pg::Deadline deadline) const {
    // Asking first keeps errors out of the log of a server that has no queue.
    const auto exists = probe_.try_ask(detail::bind("SELECT count(*) > 0 FROM pg_tables WHERE "
                                                    "schemaname = 'unknot' AND tablename = 'jobs'"),
                                       deadline);
    if (exists && !exists->value<bool>()) {
      return;
    }
    const auto depths = probe_.try_ask(detail::bind(queue_depth_sql), deadline);
    families.push_back(
        gauge("unknot_queue_up", "Whether the jobs could be counted.", depths.has_value()));
    if (!depths) {
      return;
    }
    Family jobs = family("unknot_queue_jobs", "Jobs that are unfinished or dead.");
    Family oldest =
        family("unknot_queue_oldest_waiting_seconds", "How long a waiting job has been due.");
    Family failures = family("unknot_queue_failures",
                             "Attempts that failed, of the jobs that are unfinished or dead.");
    // A queue with nothing waiting says 0, so that an alert on it can end.
    std::map<std::string, std::pair<double, double>> waits_and_failures;
    for (const Row row : *depths) {
      const auto [queue, state, count, age, failed] =
          row.as<std::string, std::string, double, double, double>();
      add(jobs, {{"queue", queue}, {"state", state}}, count);
      waits_and_failures[queue].first += state == "waiting" ? age : 0;
      waits_and_failures[queue].second += failed;
    }
    for (const auto& [queue, figures] : waits_and_failures) {
      add(oldest, {{"queue", queue}}, figures.first);
      add(failures, {{"queue", queue}}, figures.second);
    }
    families.insert(families.end(), {jobs, oldest, failures});
  }

  monitor::Probe& probe_;
  mutable std::mutex mutex_;
  mutable bool was_up_ = true;
};

}  // namespace

MetricsServer::MetricsServer(const std::string& address, monitor::Probe& probe)
    : collector_(std::make_shared<Collector>(probe)) {
  const SocketAddress parsed = SocketAddress::parse(address);
  const std::string host =
      parsed.host().find(':') == std::string::npos ? parsed.host() : '[' + parsed.host() + ']';
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(fmt::format("{}:{}", host, parsed.port()));
  } catch (const std::runtime_error&) {
    throw UsageError{{.message = fmt::format("cannot listen on {}:{}", host, parsed.port()),
                      .hint = "Choose a free port, on an address of this machine."}};
  }
  exposer_->RegisterCollectable(collector_);
  url_ = fmt::format("http://{}:{}/metrics", host, exposer_->GetListeningPorts().at(0));
}

MetricsServer::~MetricsServer() = default;

}  // namespace unknot::tool::watch
