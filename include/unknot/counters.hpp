// Named counters without gaps, for invoice numbers and the like. A number belongs to its
// transaction: if that rolls back, the next one gets it. So transactions on one counter take turns
// from this call to their end; call it last. Needs unknot's tables: see migrate().
#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>

#include <unknot/transaction.hpp>

namespace unknot {

/// Both ends are included.
struct NumberBlock {
  std::int64_t first;
  std::int64_t last;
};

/// A new counter starts at 1.
[[nodiscard]] std::int64_t next_number(
    Transaction& tx, std::string_view counter,
    std::source_location where = std::source_location::current());

[[nodiscard]] NumberBlock next_numbers(
    Transaction& tx, std::string_view counter, std::int64_t count,
    std::source_location where = std::source_location::current());

}  // namespace unknot
