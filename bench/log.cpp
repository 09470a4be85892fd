#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "benchmark.hpp"
#include "load.hpp"
#include "system/files.hpp"

namespace unknot::bench {
namespace {

constexpr std::size_t deadlocks_per_megabyte = 13;

/// Each megabyte is one real workload's incidents among logged statements.
std::string generated_log(const std::filesystem::path& folder, std::size_t megabytes) {
  const std::string incidents = tool::read_file(UNKNOT_TEST_DATA "/logs/pg15-debian.log");
  const std::string path = folder / fmt::format("{}.log", megabytes);
  std::ofstream log{path};
  Random random{1};
  for (std::size_t written = 0; written < megabytes; ++written) {
    std::string text = incidents;
    while (text.size() < 1'000'000) {
      const auto id = random() % 100'000;
      text += fmt::format(
          "2026-12-25 15:12:29.{:03} UTC [{}] app@shop LOG:  duration: 0.{:03} ms  statement: {} "
          "WHERE id = {}\n",
          text.size() / 1000, 30'000 + (id % 50), id % 1000,
          id % 4 == 0 ? "UPDATE orders\n\tSET status = 'paid', paid_at = now()\n\t"
                      : "SELECT id, customer, total, status FROM orders",
          id);
    }
    log << text;
  }
  return path;
}

double seconds_of(const std::vector<std::string>& command, int expected_status) {
  const Clock::time_point start = Clock::now();
  if (tool::Process{{.command = command}}.wait() != expected_status) {
    throw std::runtime_error{command.front() + " failed"};
  }
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

double seconds_of_unknot(const std::string& log, std::size_t megabytes) {
  const double seconds =
      seconds_of({UNKNOT_PROGRAM, "log", "--format", "json", "-o", log + ".json", log}, 1);
  const auto report = nlohmann::json::parse(tool::read_file(log + ".json"));
  if (report.at("totals").at("deadlocks") != megabytes * deadlocks_per_megabyte) {
    throw std::runtime_error{"unknot log miscounted the deadlocks"};
  }
  return seconds;
}

}  // namespace

Report measure_log(const tool::PrivateServer& server, bool quick) {
  const std::size_t megabytes = quick ? 20 : 100;
  const std::string log = generated_log(server.directory(), megabytes);
  const std::string large_log = generated_log(server.directory(), 10 * megabytes);
  Report report;
  for (int round = 0; round < 3; ++round) {
    const double seconds = seconds_of_unknot(log, megabytes);
    report.add_figure("ten_times_as_large.growth",
                      seconds_of_unknot(large_log, 10 * megabytes) / seconds);
  }
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  report.add_figure("ten_times_as_large.peak_mb", static_cast<double>(children.ru_maxrss) / 1e3);

  const int rounds = quick ? 1 : 3;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    // One run is so short that a single stall would decide it.
    std::array<double, 5> runs{};
    std::ranges::generate(runs, [&] { return seconds_of_unknot(log, megabytes); });
    std::ranges::sort(runs);
    const double ours = runs[runs.size() / 2];
    const double theirs = seconds_of(
        {"pgbadger", "-w", "-j", "1", "--quiet", "-f", "stderr", "-o", log + ".txt", log}, 0);
    report.add_figure("unknot.seconds", ours);
    report.add_figure("pgbadger.seconds", theirs);
    report.add_ratio("log_vs_pgbadger", theirs / ours);
  }
  return report;
}

}  // namespace unknot::bench
