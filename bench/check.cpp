// Whole runs of the program, from start to exit, against a server that is already up.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <stdexcept>

#include <fcntl.h>
#include <fmt/core.h>

#include "benchmark.hpp"
#include "load.hpp"
#include "server/scratch_database.hpp"
#include "system/files.hpp"

namespace unknot::bench {
namespace {

namespace fs = std::filesystem;

double seconds_to_run(const std::vector<std::string>& command, int expected_status,
                      const fs::path& input = "/dev/null") {
  const tool::FileDescriptor from{open(input.c_str(), O_RDONLY | O_CLOEXEC)};
  const tool::FileDescriptor nowhere{open("/dev/null", O_WRONLY | O_CLOEXEC)};
  const Clock::time_point start = Clock::now();
  tool::Process process{
      {.command = command, .input = from.get(), .output = nowhere.get(), .errors = nowhere.get()}};
  if (const int status = process.wait(); status != expected_status) {
    throw std::runtime_error{
        fmt::format("{} {} exited with {}", command.front(), command.back(), status)};
  }
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

/// Four transactions of six statements, on tables of their own but for one shared row.
std::string four_by_six_spec() {
  std::string tables =
      "CREATE TABLE shared (id int PRIMARY KEY, n int); INSERT INTO shared VALUES (1, 0);";
  std::string sessions;
  for (const char name : {'a', 'b', 'c', 'd'}) {
    tables += fmt::format(
        "CREATE TABLE {0} (LIKE shared INCLUDING ALL);"
        "INSERT INTO {0} SELECT generate_series(1, 6), 0;",
        name);
    sessions += fmt::format("session {} setup {{ BEGIN }}\n", name);
    for (int step = 1; step <= 6; ++step) {
      const bool shares = step == 3;
      sessions += fmt::format("step {}{} {{ UPDATE {} SET n = n + 1 WHERE id = {} }}\n", name, step,
                              shares ? "shared" : std::string{name}, shares ? 1 : step);
    }
    sessions += fmt::format("step {}7 {{ COMMIT }}\n", name);
  }
  return fmt::format("setup {{ {} }}\n{}", tables, sessions);
}

/// Three sessions that commit every statement, beside this many tables that they never touch.
std::string crowded_spec(int idle_tables) {
  std::string spec =
      "setup { CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0) }\n";
  for (int table = 0; table < idle_tables; ++table) {
    spec += fmt::format(
        "setup {{ CREATE TABLE idle{0} (id serial PRIMARY KEY); INSERT INTO idle{0} VALUES (0) "
        "}}\n",
        table);
  }
  for (const char name : {'a', 'b', 'c'}) {
    spec += fmt::format("session {}\n", name);
    for (int step = 1; step <= 2; ++step) {
      spec += fmt::format("step {0}{1} {{ UPDATE t SET n = n + 1 WHERE id = {1} }}\n", name, step);
    }
  }
  return spec;
}

/// The six feasible orders of two transactions on one row, ten times over. Four of them wait.
std::string replayable_spec() {
  std::string spec = R"(
    setup { CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0) }
    teardown { DROP TABLE t }
    session a setup { BEGIN } step a1 { UPDATE t SET n = n + 1 WHERE id = 1 } step a2 { TABLE t } step a3 { COMMIT }
    session b setup { BEGIN } step b1 { UPDATE t SET n = n + 1 WHERE id = 1 } step b2 { TABLE t } step b3 { COMMIT }
  )";
  for (int repeat = 0; repeat < 10; ++repeat) {
    for (const char* order : {"a1 a2 a3 b1 b2 b3", "a1 a2 b1 a3 b2 b3", "a1 b1 a2 a3 b2 b3",
                              "b1 b2 b3 a1 a2 a3", "b1 b2 a1 b3 a2 a3", "b1 a1 b2 b3 a2 a3"}) {
      spec += fmt::format("permutation {}\n", order);
    }
  }
  return spec;
}

/// A quick run takes every seventh.
std::set<std::string> case_files(bool quick) {
  std::set<std::string> files;
  for (const auto& entry : fs::directory_iterator{UNKNOT_TEST_DATA "/cases"}) {
    if (entry.path().extension() == ".spec") {
      files.insert(entry.path());
    }
  }
  std::size_t number = 0;
  std::erase_if(files, [&](const std::string&) { return quick && number++ % 7 != 0; });
  return files;
}

}  // namespace

Report measure_check(const tool::PrivateServer& server, bool quick) {
  const auto check_seconds = [&](const fs::path& spec, int status) {
    return seconds_to_run({UNKNOT_PROGRAM, "check", "-d", server.conninfo(), spec}, status);
  };
  const fs::path wide = server.directory() / "wide.spec";
  const fs::path replayed = server.directory() / "replayed.spec";
  tool::write_file(wide, four_by_six_spec());
  tool::write_file(replayed, replayable_spec());
  const tool::ScratchDatabase database{server.conninfo()};
  const fs::path isolationtester =
      server.binaries() / "../lib/pgxs/src/test/isolation/isolationtester";

  Report report;
  const int rounds = quick ? 1 : 5;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    for (const std::string& path : case_files(quick)) {
      report.add_figure("case.seconds", check_seconds(path, path.ends_with(".bug.spec") ? 1 : 0));
    }
    report.add_figure("four_by_six.seconds", check_seconds(wide, 0));
    for (const int tables : {0, 500}) {
      const fs::path crowded = server.directory() / "crowded.spec";
      tool::write_file(crowded, crowded_spec(tables));
      report.add_figure(fmt::format("beside_{}_tables.seconds", tables), check_seconds(crowded, 0));
    }
    for (int pair = 0; pair < 3; ++pair) {
      const double ours =
          seconds_to_run({UNKNOT_PROGRAM, "replay", "-d", database.conninfo(), replayed}, 0);
      const double theirs = seconds_to_run({isolationtester, database.conninfo()}, 0, replayed);
      report.add_figure("replay.seconds", ours);
      report.add_figure("isolationtester.seconds", theirs);
      report.add_ratio("replay_vs_isolationtester", theirs / ours);
    }
  }
  return report;
}

}  // namespace unknot::bench
