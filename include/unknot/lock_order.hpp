// The one order in which an application takes its locks, and the validator that checks it.
#pragma once

#include <initializer_list>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>

#include <unknot/batch.hpp>

namespace unknot {

namespace detail {
struct OrderState;
}

/// What the validator does about a lock taken out of order.
enum class Validation {
  off,
  warn,         ///< tells Observer::on_order_violation, once for each pair of source lines
  throw_error,  ///< throws LockOrderViolation
};

/// Safe to share between threads. Copies share what the validator has learned.
class LockOrder {
 public:
  /// Declares nothing.
  LockOrder();

  /// First to last: "table accounts", "advisory nightly-report", "advisory tenant:*",
  /// "counter invoice". Whatever is not listed comes after them.
  LockOrder(std::initializer_list<std::string_view> entries,
            std::source_location where = std::source_location::current());

  /// One such entry per line. Blank lines and # comments are skipped.
  static LockOrder from_file(const std::string& path,
                             std::source_location where = std::source_location::current());

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::OrderState> state_;
};

}  // namespace unknot
