#pragma once

#include <nlohmann/json.hpp>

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

  Words findings_in(const std::string& script, const Words& flags = {}) {
    const Finished finished = record(flags, psql(script));
    EXPECT_LE(finished.status, 1) << finished.errors;
    return findings();
  }

  TemporaryDirectory directory;
  nlohmann::json report;
  const Words none{};
  const Words confirmed{"confirmed"};
};

inline std::string credit(int account) {
  return "UPDATE accounts SET balance = balance + 1 WHERE id = " + std::to_string(account) + ";\n";
}

inline std::string in_transaction(const std::string& sql) {
  return "BEGIN;\n" + sql + "COMMIT;\n";
}

}  // namespace unknot::test
