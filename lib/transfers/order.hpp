// A transfer that has been accepted for processing.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <vector>

#include <unknot/transfer.hpp>

namespace unknot::detail {

struct Order {
  struct Leg {
    std::string from;
    std::string to;
    Decimal amount;
  };

  std::string id;
  std::vector<Leg> legs;
  std::string metadata{};
  std::string reverses{};
  /// Unique to this call, and written to the journal: after a lost COMMIT it tells this call's row
  /// from that of another call with the same id, so that only one of them reports `applied`.
  std::int64_t writer = 0;

  /// Checks the sizes, and makes up an id if there is none and none is required.
  static Order accept(MultiLegTransfer request, bool requires_id, std::int64_t writer,
                      std::source_location where);

  /// Roughly what it adds to a write.
  [[nodiscard]] std::size_t size_in_bytes() const;
};

MultiLegTransfer as_one_leg(Transfer request);

/// The key's only part. Throws UsageError if it cannot be an account's.
const std::string& account_key(const Key& key, std::source_location where);

}  // namespace unknot::detail
