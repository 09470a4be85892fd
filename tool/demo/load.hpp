// The same concurrent transfers, made the naive way and through unknot.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <unknot/decimal.hpp>

namespace unknot::tool {

inline constexpr int demo_callers = 16;
inline constexpr std::chrono::seconds demo_duration{4};

struct LoadReport {
  std::uint64_t transfers = 0;
  std::uint64_t deadlocks = 0;
  std::chrono::duration<double> elapsed{};
  Decimal total_before{};
  Decimal total_after{};

  [[nodiscard]] double per_second() const {
    return static_cast<double>(transfers) / elapsed.count();
  }
};

LoadReport run_unordered_load(const std::string& conninfo);
LoadReport run_unknot_load(const std::string& conninfo);

}  // namespace unknot::tool
