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

/// A buyer pays a seller, who pays a fee and a tax to two accounts that every sale shares.
inline constexpr int fee_account = 1;
inline constexpr int tax_account = 2;
inline constexpr const char* fee = "0.30";
inline constexpr const char* tax = "0.20";

struct Workload {
  std::string conninfo;
  int accounts;

  /// Two different accounts, up to 9.99, and an id that is never repeated.
  Payment next(Random& random) const;
  /// The same, between accounts other than those for the fee and the tax.
  Payment next_sale(Random& random) const;
};

/// The plain transaction runs this twice, on the lower account first.
inline constexpr std::string_view adjust_sql =
    "UPDATE accounts SET balance = balance + $2 WHERE id = $1";

/// Each returns its callers, connected and ready.
std::vector<Step> libpqxx_recipe(const Workload& workload);
std::vector<Step> server_function(const Workload& workload);
std::vector<Step> libpqxx_transaction(const Workload& workload);
std::vector<Step> unknot_blocking(const Workload& workload);
std::vector<Step> sales_function(const Workload& workload);
std::vector<Step> unknot_sales(const Workload& workload);
std::vector<Step> unknot_from_sql(const Workload& workload);
std::vector<Step> unknot_async(const Workload& workload);
std::vector<Step> unknot_transaction(const Workload& workload);

}  // namespace unknot::bench
