// Findings as CI systems take them: a flat list, each on its source lines.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "model/check_result.hpp"
#include "model/record_result.hpp"

namespace unknot::tool {

struct AlertStep {
  std::string message{};
  CallSite site{};
};

struct Alert {
  enum class Rule { deadlock, lock_order, race, stall, migration };

  Rule rule = Rule::deadlock;
  std::string id{};
  std::string title{};    ///< one line, which does not change when the code moves
  std::string message{};  ///< a paragraph
  std::string detail{};   ///< as in the text report
  std::string confidence{};
  bool fails_run = false;
  bool is_accepted = false;
  std::vector<std::string> tables{};
  /// For each transaction, its statements. The last is the one that waits, or the write of a race.
  std::vector<std::vector<AlertStep>> threads{};
};

struct Alerts {
  std::string command{};
  std::string coverage{};
  std::vector<Alert> alerts{};
  std::vector<std::string> gaps{};
};

Alerts alerts_of(const RecordResult& result);
Alerts alerts_of(const CheckResult& result);

/// SARIF 2.1.0.
nlohmann::ordered_json alerts_as_sarif(const Alerts& run);
std::string alerts_as_junit(const Alerts& run);

}  // namespace unknot::tool
