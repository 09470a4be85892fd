#include <csignal>
#include <iostream>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include <unknot/error.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "monitor/snapshot.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/watch_report.hpp"
#include "report/watch_wording.hpp"
#include "system/signal_queue.hpp"
#include "values/bounds.hpp"
#include "watch/live_view.hpp"
#include "watch/metrics.hpp"
#include "watch/wait_events.hpp"

namespace unknot::tool {
namespace {

void print_event(Output& output, const watch::WaitEvent& event) {
  if (output.is_json()) {
    output.formatted(event.json.dump(-1, ' ', true) + '\n');
  } else {
    output.text(event.text + '\n');
  }
}

watch::WaitEvent connection_event(const std::string& name, const std::string& message) {
  const std::string time =
      iso_time(std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()));
  return {on_one_line(fmt::format("{} {} {}", time, name, message)),
          {{"event", name}, {"time", time}, {"error", text_or_null(printable(message))}}};
}

class WatchCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "watch",
            .summary = "Show who is blocking whom: live, once, as events, or as Prometheus metrics",
            .example = "unknot watch --once -d postgresql:///shop",
            .flags =
                {
                    {"--once", &once_, "Print one snapshot; exit 1 if anyone is waiting"},
                    {"--events", &events_,
                     "Print JSON lines as waits pass the threshold and as they end"},
                    {"--metrics", &metrics_,
                     "Serve /metrics on this PORT of loopback, or HOST:PORT", "ADDRESS"},
                    {"--all-locks", &all_locks_, "List every granted lock too"},
                    {"--expand", &expand_, "Show every waiter in a crowd"},
                    {"--interval", &interval_, "Between snapshots (default 1s)", "TIME"},
                    {"--threshold", &threshold_, "The shortest wait that is an event (default 1s)",
                     "TIME"},
                    {"--timeout", &timeout_, "For one snapshot, connecting included (default 5s)",
                     "TIME"},
                },
            .formats = {"text", "json", "dot", "html"}};
  }

  int run(const CommonFlags& given) override {
    CommonFlags common = given;
    common.format = events_ && common.format == "text" ? "json" : common.format;
    require_one_way_to_run(common);
    const std::chrono::milliseconds interval = interval_.value_or(std::chrono::seconds{1});
    detail::require_duration("--interval", interval, std::chrono::milliseconds{10}, {});
    Output output{common};
    monitor::Probe probe{common.conninfo(), timeout_.value_or(MonitorOptions{}.timeout)};

    if (once_) {
      return print_once(common, output, monitor::take_snapshot(probe, all_locks_));
    }
    if (metrics_) {
      const SignalQueue signals{SIGINT, SIGTERM};
      const watch::MetricsServer server{*metrics_, probe};
      std::cerr << "Serving " << server.url() << '\n';
      std::ignore = signals.next();
    } else if (common.format == "text" && !common.output && isatty(STDOUT_FILENO) != 0 &&
               isatty(STDIN_FILENO) != 0) {
      watch::run_live_view(probe, {interval, all_locks_, !expand_, output.wants_colour()});
    } else {
      stream_events(probe, output, interval);
    }
    return exit_done;
  }

 private:
  void require_one_way_to_run(const CommonFlags& common) const {
    if (std::ranges::count(std::array{once_, events_, metrics_.has_value()}, true) > 1) {
      throw UsageError{{.message = "--once, --events and --metrics exclude each other",
                        .hint = "Run one unknot watch for each."}};
    }
    if (!once_ && (common.format == "dot" || common.format == "html")) {
      throw UsageError{
          {.message = "--format " + common.format + " shows one snapshot", .hint = "Add --once."}};
    }
  }

  [[nodiscard]] int print_once(const CommonFlags& common, Output& output,
                               const LockSnapshot& snapshot) const {
    if (common.format == "text") {
      output.formatted(snapshot_as_text(snapshot, !expand_, output.wants_colour()));
    } else if (common.format == "json") {
      output.json(snapshot_as_json(snapshot));
    } else {
      output.formatted(common.format == "dot" ? snapshot_as_dot(snapshot)
                                              : snapshot_as_html(snapshot, !expand_));
    }
    return waiters_in(snapshot) > 0 ? exit_finding : exit_done;
  }

  /// Until a signal ends the program. A wrong address shows at once, and is no outage to ride out.
  void stream_events(monitor::Probe& probe, Output& output,
                     std::chrono::milliseconds interval) const {
    watch::WaitEvents events{threshold_.value_or(std::chrono::seconds{1})};
    std::optional<LockSnapshot> snapshot = monitor::take_snapshot(probe, all_locks_);
    std::cerr << on_one_line("Watching for lock waits. " + hidden_note(*snapshot)) << '\n';
    while (true) {
      for (const watch::WaitEvent& event :
           snapshot ? events.since_last(*snapshot) : std::vector<watch::WaitEvent>{}) {
        print_event(output, event);
      }
      std::this_thread::sleep_for(interval);
      try {
        if (!std::exchange(snapshot, monitor::take_snapshot(probe, all_locks_))) {
          print_event(output, connection_event("reconnected", ""));
        }
      } catch (const Error& error) {
        if (std::exchange(snapshot, std::nullopt)) {
          print_event(output, connection_event("disconnected", error.message()));
        }
      }
    }
  }

  bool once_ = false;
  bool events_ = false;
  bool all_locks_ = false;
  bool expand_ = false;
  std::optional<std::string> metrics_;
  Flag::Duration interval_;
  Flag::Duration threshold_;
  Flag::Duration timeout_;
};

}  // namespace

std::shared_ptr<Command> make_watch_command() {
  return std::make_shared<WatchCommand>();
}

}  // namespace unknot::tool
