#include <iostream>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "benchmark.hpp"
#include "capture/capture.hpp"
#include "confirm/analyse.hpp"
#include "load.hpp"
#include "server/scratch_database.hpp"

namespace unknot::bench {
namespace {

double pgbench_speed(const std::vector<std::string>& command) {
  const std::string text = output_of(command);
  return std::stod(text.substr(text.find("tps = ") + 6));
}

using Seconds = std::chrono::duration<double>;

/// Records pgbench for real. The analysis is what runs beside it, and all that comes after.
Seconds analysis_time(const tool::PrivateServer& server, std::size_t transactions, Report& report) {
  constexpr std::size_t clients = 4;
  std::cerr << "recording " << transactions << " transactions\n";
  const tool::ScratchDatabase database{server.conninfo()};
  const std::string pgbench = server.binaries() / "pgbench";
  output_of({pgbench, "--initialize", database.conninfo()});
  const std::string conninfo = tool::unencrypted(database.conninfo());
  tool::Notes notes;
  tool::Recorder recorder{conninfo, notes};
  tool::capture(recorder, {.conninfo = conninfo,
                           .listen = tool::SocketAddress::parse("0"),
                           .command = {pgbench, "--no-vacuum", fmt::format("--client={}", clients),
                                       fmt::format("--transactions={}", transactions / clients)},
                           .command_output = STDERR_FILENO});

  const Clock::time_point end_of_command = Clock::now();
  const tool::RecordResult result =
      tool::analyse(recorder.finish(), {recorder.side_conninfo(), recorder.databases().copies()})
          .result;
  const Seconds afterwards = Clock::now() - end_of_command;
  if (result.transactions < transactions || !result.gaps.empty() || !result.findings.empty()) {
    throw std::runtime_error{"the analysis lost transactions, or found a deadlock in pgbench"};
  }
  const Seconds in_all = afterwards + recorder.assembly_time();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const std::string name = fmt::format("analysis_of_{}", transactions);
  report.add_figure(name + ".seconds", in_all.count());
  report.add_figure(name + ".seconds_after_the_command", afterwards.count());
  report.add_figure(name + ".peak_mb", static_cast<double>(usage.ru_maxrss) / 1e3);
  std::cerr << "analysed in " << in_all.count() << " s, of which " << afterwards.count()
            << " s after the command\n";
  return in_all;
}

void measure_slowdown(const tool::PrivateServer& server, bool quick, Report& report) {
  const tool::ScratchDatabase database{server.conninfo()};
  const std::string pgbench = server.binaries() / "pgbench";
  output_of({pgbench, "--initialize", database.conninfo()});
  const std::string duration = quick ? "--time=2" : "--time=3";
  const int rounds = quick ? 3 : 7;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    const double direct = pgbench_speed({pgbench, duration, database.conninfo()});
    const double recorded = pgbench_speed(
        {UNKNOT_PROGRAM, "record", "-d", database.conninfo(), "--", pgbench, duration});
    report.add_figure("direct.per_second", direct);
    report.add_figure("recorded.per_second", recorded);
    report.add_ratio("recorded_vs_direct", recorded / direct);
  }
}

/// Of `npm test` alone, without unknot's own start and its analysis.
double shop_seconds(const tool::PrivateServer& server, bool with_preload) {
  const tool::ScratchDatabase database{server.conninfo()};
  const std::string shop = UNKNOT_TEST_DATA "/../../examples/node-shop";
  std::vector<std::string> command{UNKNOT_PROGRAM,      "record",    "-d",
                                   database.conninfo(), "--fail-on", "never"};
  if (!with_preload) {
    command.emplace_back("--no-preload");
  }
  command.insert(command.end(),
                 {"--", "bash", "-c",
                  R"(TIMEFORMAT=%R; { time npm test --prefix "$0" > /dev/null; } 2>&1)", shop});
  return std::stod(output_of(command));
}

void measure_preload(const tool::PrivateServer& server, bool quick, Report& report) {
  for (int round = 0; round < (quick ? 1 : 21); ++round) {
    const double without = shop_seconds(server, false);
    const double with = shop_seconds(server, true);
    report.add_figure("shop_without_preload.seconds", without);
    report.add_figure("shop_with_preload.seconds", with);
    report.add_ratio("preload_on_vs_off", without / with);
  }
}

}  // namespace

Report measure_record(const tool::PrivateServer& server, bool quick) {
  Report report;
  measure_slowdown(server, quick, report);
  measure_preload(server, quick, report);
  const std::size_t base = quick ? 400 : 20'000;
  const Seconds smaller = analysis_time(server, base, report);
  report.add_figure("analysis_of_ten_times_as_many.growth",
                    analysis_time(server, 10 * base, report) / smaller);
  return report;
}

}  // namespace unknot::bench
