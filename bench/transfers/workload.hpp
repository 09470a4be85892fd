// The work that every contender does.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "load.hpp"

namespace unknot::bench {

inline constexpr std::size_t callers = 16;

struct Payment {
  int from;
  int to;
  std::string amount;
  std::string id;
};

struct Workload {
  std::string conninfo;
  int accounts;

  /// Two different accounts, up to 9.99, and an id that is never repeated.
  Payment next(Random& random) const;
};

/// The plain transaction runs this twice, on the lower account first.
inline constexpr std::string_view adjust_sql =
    "UPDATE accounts SET balance = balance + $2 WHERE id = $1";

/// Each returns its callers, connected and ready.
std::vector<Step> libpqxx_recipe(const Workload& workload);
std::vector<Step> server_function(const Workload& workload);
std::vector<Step> libpqxx_transaction(const Workload& workload);
std::vector<Step> unknot_blocking(const Workload& workload);
std::vector<Step> unknot_async(const Workload& workload);
std::vector<Step> unknot_transaction(const Workload& workload);

}  // namespace unknot::bench
