#include "transfers/workload.hpp"

#include <atomic>

#include <fmt/core.h>

namespace unknot::bench {

Payment Workload::next(Random& random) const {
  static std::atomic<std::uint64_t> issued = 0;
  const auto below = [&](int bound) { return std::uniform_int_distribution{0, bound - 1}(random); };
  const int from = below(accounts);
  const int to = (from + 1 + below(accounts - 1)) % accounts;
  const int cents = 1 + below(999);
  return {.from = from + 1,
          .to = to + 1,
          .amount = fmt::format("{}.{:02}", cents / 100, cents % 100),
          .id = fmt::format("payment-{:012}", ++issued)};
}

Payment Workload::next_sale(Random& random) const {
  Payment sale = Workload{.conninfo = {}, .accounts = accounts - 2}.next(random);
  sale.from += 2;
  sale.to += 2;
  return sale;
}

}  // namespace unknot::bench
