#pragma once

#include <csignal>

#include <nlohmann/json.hpp>

#include "sql/spec.hpp"
#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {

class Record : public Database {
 protected:
  void SetUp() override {
    if (!has_footprints()) {
      const Finished refused = record({}, {"true"});
      EXPECT_EQ(refused.status, 2);
      EXPECT_TRUE(contains(refused.errors, "15 or later"));
      GTEST_SKIP() << "recording needs PostgreSQL 15";
    }
  }

  /// Keeps the report.
  Finished record(Words flags, const Words& command, Environment environment = {}) {
    const std::string path = directory.path() / "report.json";
    flags.insert(flags.begin(), {"record", "-d", conninfo, "--format", "json", "-o", path});
    flags.emplace_back("--");
    flags.insert(flags.end(), command.begin(), command.end());
    Finished finished = run_unknot(flags, std::move(environment));
    report = nlohmann::json::parse(std::filesystem::exists(path) ? tool::read_file(path) : "",
                                   nullptr, false);
    return finished;
  }

  Words psql(const std::string& script) {
    return {shared_server().binaries() / "psql", "-qX", "-f",
            directory.write("script.sql", script)};
  }

  /// The confidence of each finding in the last report.
  [[nodiscard]] Words findings() const {
    Words levels;
    for (const auto& finding : report.at("findings")) {
      levels.push_back(finding.at("confidence"));
    }
    return levels;
  }

  /// "confirmed lost_update" and the like, for each race in the last report.
  [[nodiscard]] Words races() const {
    Words all;
    for (const auto& race : report.at("races")) {
      all.push_back(race.at("confidence").get<std::string>() + ' ' +
                    race.at("kind").get<std::string>());
    }
    return all;
  }

  /// The kind of each stall in the last report.
  [[nodiscard]] Words stalls() const {
    Words kinds;
    for (const auto& stall : report.at("stalls")) {
      kinds.push_back(stall.at("kind"));
    }
    return kinds;
  }

  /// For each finding in the last report, its places, such as "pay.js:4 pay.js:5".
  [[nodiscard]] std::set<std::string> places(const char* list = "findings") const {
    std::set<std::string> all;
    for (const auto& finding : report.at(list)) {
      std::map<int, std::string> by_line;
      for (const auto& location : finding.at("locations")) {
        by_line[location.at("line")] = std::filesystem::path{location.at("file")}.filename();
      }
      std::string text;
      for (const auto& [line, file] : by_line) {
        text += (text.empty() ? "" : " ") + file + ':' + std::to_string(line);
      }
      all.insert(text);
    }
    return all;
  }

  /// With the temporary directory as the working one.
  Finished run_there(const Words& arguments, const std::string& folder = ".") {
    Words command{"env", "--chdir", directory.path() / folder};
    std::ranges::copy(unknot_command(arguments), std::back_inserter(command));
    return Running{{.command = command}}.finish();
  }

  [[nodiscard]] Words gaps() const { return report.at("gaps").get<Words>(); }

  /// For a run that must leave no gap.
  Words findings_in(const std::string& script, const Words& flags = {}) {
    const Finished finished = record(flags, psql(script));
    EXPECT_LE(finished.status, 1) << finished.errors;
    EXPECT_EQ(gaps(), none) << script;
    return findings();
  }

  /// Later recordings are made in an empty one. `admin` stays where it is.
  void use_new_database() {
    conninfo = other_database.emplace(shared_server().conninfo()).conninfo();
  }

  std::optional<tool::ScratchDatabase> other_database;
  TemporaryDirectory directory;
  nlohmann::json report;
  const Words none{};
  const Words confirmed{"confirmed"};
};

class Listening : public Record {
 protected:
  void start(const std::string& server) {
    recorder.emplace(tool::ProcessOptions{
        .command = unknot_command({"record", "-d", server, "--listen", "0", "--format", "json"})});
    wait_until("it listens",
               [&] { return recorder->errors().find(" until") != std::string::npos; });
    const std::string said = recorder->errors();
    url = said.substr(said.find("postgresql:"), said.find(" until") - said.find("postgresql:"));
  }

  int stop() {
    recorder->process().signal(SIGTERM);
    const Finished finished = recorder->finish();
    report = nlohmann::json::parse(finished.output);
    return finished.status;
  }

  std::optional<Running> recorder;
  std::string url;
};

inline std::string credit(int account) {
  return "UPDATE accounts SET balance = balance + 1 WHERE id = " + std::to_string(account) + ";\n";
}

inline std::string in_transaction(const std::string& sql) {
  return "BEGIN;\n" + sql + "COMMIT;\n";
}

inline const std::string both_ways =
    in_transaction(credit(1) + credit(2)) + in_transaction(credit(2) + credit(1));

/// Each session runs to its end before the next begins.
inline std::string as_serial_script(const tool::Spec& spec) {
  std::string script;
  for (const tool::SpecSession& session : spec.sessions) {
    script += "\\connect\n" + session.setup.value().sql + ";\n";
    for (const tool::SpecStep& step : session.steps) {
      script += step.block.sql + ";\n";
    }
  }
  return script;
}

}  // namespace unknot::test
