#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "benchmark.hpp"
#include "load.hpp"
#include "system/files.hpp"

namespace unknot::bench {
namespace {

constexpr std::size_t deadlocks_per_megabyte = 13;

/// Each megabyte is one real workload's incidents among logged statements. They are an hour apart.
std::vector<std::string> megabyte_of_events(std::size_t number) {
  static const std::string incidents = tool::read_file(UNKNOT_TEST_DATA "/logs/pg15-debian.log");
  std::vector<std::string> events;
  std::istringstream lines{incidents};
  for (std::string line; std::getline(lines, line);) {
    line.starts_with('\t') ? events.back() += '\n' + line : events.emplace_back(line);
  }
  Random random{number};
  for (std::size_t size = incidents.size(); size < 1'000'000; size += events.back().size() + 1) {
    const auto id = random() % 100'000;
    events.push_back(fmt::format(
        "2026-12-25 15:12:59.{:03} UTC [{}] app@shop LOG:  duration: 0.{:03} ms  statement: {} "
        "WHERE id = {}",
        size / 1000, 30'000 + (id % 50), id % 1000,
        id % 4 == 0 ? "UPDATE orders\n\tSET status = 'paid', paid_at = now()\n\t"
                    : "SELECT id, customer, total, status FROM orders",
        id));
  }
  const std::string hour = fmt::format(
      "{:%F %H}", fmt::gmtime(1'700'000'000 + (static_cast<std::time_t>(number) * 3600)));
  for (std::string& event : events) {
    event.replace(0, hour.size(), hour);
  }
  return events;
}

enum class Form { plain, json, json_newest_first };

/// The JSON is Cloud SQL's, which makes it more than twice as large.
std::string generated_log(const std::filesystem::path& folder, std::size_t megabytes, Form form) {
  const std::string path = folder / fmt::format("{}-{}.log", megabytes, static_cast<int>(form));
  std::ofstream log{path};
  for (std::size_t written = 0; written < megabytes; ++written) {
    const bool is_backwards = form == Form::json_newest_first;
    std::vector<std::string> events =
        megabyte_of_events(is_backwards ? megabytes - written : written);
    if (is_backwards) {
      std::ranges::reverse(events);
    }
    for (const std::string& event : events) {
      log << (form == Form::plain
                  ? event
                  : fmt::format(
                        R"({{"insertId":"s=0;i={:x}","resource":{{"labels":{{"database_id":)"
                        R"("demo:shop"}},"type":"cloudsql_database"}},"severity":"INFO",)"
                        R"("textPayload":{},"timestamp":"{}T{}Z"}})",
                        event.size(), nlohmann::json(event).dump(), event.substr(0, 10),
                        event.substr(11, 12)))
          << '\n';
    }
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

/// One run is so short that a single stall would decide it.
double median_seconds_of_unknot(const std::string& log, std::size_t megabytes) {
  std::array<double, 5> runs{};
  std::ranges::generate(runs, [&] { return seconds_of_unknot(log, megabytes); });
  std::ranges::sort(runs);
  return runs[runs.size() / 2];
}

/// Of any run so far.
double peak_megabytes() {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  return static_cast<double>(children.ru_maxrss) / 1e3;
}

void measure_growth(const std::filesystem::path& folder, std::size_t megabytes, Report& report) {
  const auto seconds_for = [&](std::size_t size, Form form) {
    const std::string log = generated_log(folder, size, form);
    const double seconds = seconds_of_unknot(log, size);
    std::filesystem::remove(log);
    return seconds;
  };
  const double plain = seconds_for(megabytes, Form::plain);
  const double backwards = seconds_for(megabytes / 2, Form::json_newest_first);
  report.add_figure("peak_mb", peak_megabytes());
  report.add_figure("ten_times_as_large.growth", seconds_for(10 * megabytes, Form::plain) / plain);
  report.add_figure("ten_times_as_large.newest_first.growth",
                    seconds_for(5 * megabytes, Form::json_newest_first) / backwards);
  report.add_figure("ten_times_as_large.peak_mb", peak_megabytes());
}

}  // namespace

Report measure_log(const tool::PrivateServer& server, bool quick) {
  const std::size_t megabytes = quick ? 40 : 100;
  Report report;
  measure_growth(server.directory(), quick ? 10 : megabytes, report);
  const std::string log = generated_log(server.directory(), megabytes, Form::plain);
  const std::string json = generated_log(server.directory(), megabytes, Form::json);
  const auto megabytes_in = [](const std::string& path) {
    return static_cast<double>(std::filesystem::file_size(path)) / 1e6;
  };

  const int rounds = quick ? 1 : 5;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    const double ours = median_seconds_of_unknot(log, megabytes);
    const double json_speed = megabytes_in(json) / median_seconds_of_unknot(json, megabytes);
    report.add_figure("plain.mb_per_second", megabytes_in(log) / ours);
    report.add_figure("json.mb_per_second", json_speed);
    report.add_ratio("json_vs_plain", json_speed / (megabytes_in(log) / ours));
    const double theirs = seconds_of(
        {"pgbadger", "-w", "-j", "1", "--quiet", "-f", "stderr", "-o", log + ".txt", log}, 0);
    report.add_figure("unknot.seconds", ours);
    report.add_figure("pgbadger.seconds", theirs);
    report.add_ratio("log_vs_pgbadger", theirs / ours);
  }
  return report;
}

}  // namespace unknot::bench
