// A transfer that has been accepted for processing.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>

#include <unknot/transfer.hpp>

namespace unknot::detail {

struct Order {
  std::string id;
  std::string from;
  std::string to;
  Decimal amount;
  /// Unique to this call, and written to the journal: after a lost COMMIT it tells this call's row
  /// from that of another call with the same id, so that only one of them reports `applied`.
  std::int64_t writer = 0;

  /// Checks the sizes, and makes up an id if there is none.
  static Order accept(Transfer request, std::int64_t writer, std::source_location where);
};

void require_id_if_wanted(bool is_wanted, const Transfer& request, std::source_location where);

}  // namespace unknot::detail
