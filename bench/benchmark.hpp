// What every benchmark shares: its flags, its server, and its report.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "server/private_server.hpp"

namespace unknot::bench {

/// Values measured once per round. Each is reported as its median.
class Report {
 public:
  void add_ratio(const std::string& key, double value) { ratios_[key].push_back(value); }
  void add_figure(const std::string& key, double value) { figures_[key].push_back(value); }
  void print(const tool::CommonFlags& common) const;

 private:
  std::map<std::string, std::vector<double>> ratios_;
  std::map<std::string, std::vector<double>> figures_;
};

using Measure = std::function<Report(const tool::PrivateServer& server, bool quick)>;

std::shared_ptr<tool::Command> make_benchmark(std::string name, std::string summary,
                                              Measure measure);

/// Both of its streams. Throws if it fails.
std::string output_of(const std::vector<std::string>& command);

Report measure_check(const tool::PrivateServer& server, bool quick);
Report measure_locks(const tool::PrivateServer& server, bool quick);
Report measure_log(const tool::PrivateServer& server, bool quick);
Report measure_queue(const tool::PrivateServer& server, bool quick);
Report measure_record(const tool::PrivateServer& server, bool quick);
Report measure_transfers(const tool::PrivateServer& server, bool quick);
Report measure_watch(const tool::PrivateServer& server, bool quick);

}  // namespace unknot::bench
