// `unknot check`: searches the orders in which some transactions can run, for a real deadlock.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/check_result.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

struct CheckInput {
  Spec spec{};
  /// Whether each session is also tried against a second copy of itself.
  bool with_copies = false;
};

CheckInput load_check_input(const std::vector<std::string>& files,
                            const std::vector<std::string>& schema_files);

struct CheckOptions {
  std::string server{};
  std::string template_name = "template0";
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};
  /// Off, every feasible order is run.
  bool prunes = true;
  /// Off, the first deadlock ends the search.
  bool seeks_shortest = true;
  /// Off, a statement that matches no row is no reason for `incomplete`.
  bool expects_rows = true;
  /// For trying out the advice on a deadlock. With 0, none is tried.
  std::chrono::milliseconds fix_time_limit = std::chrono::minutes{1};
  /// Told how many orders have been run, after each.
  std::function<void(std::size_t)> on_progress{};
};

struct CheckOutcome {
  CheckResult result{};
  std::optional<Spec> reproduction{};
};

/// Throws UsageError if the schema, or a transaction by itself, fails.
CheckOutcome check(const CheckInput& input, const CheckOptions& options);

}  // namespace unknot::tool
