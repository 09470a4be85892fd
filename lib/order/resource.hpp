// A thing that has a place in the lock order: an advisory key, a table or a counter.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>

namespace unknot::detail {

struct Resource {
  enum class Kind { advisory, advisory_pair, table, counter };
  static constexpr std::size_t undeclared = std::numeric_limits<std::size_t>::max();

  std::size_t rank = undeclared;  ///< which entry of the declared order it falls under
  Kind kind = Kind::table;
  std::int64_t key = 0;  ///< of an advisory lock
  std::string name{};    ///< of a table or a counter
  std::string schema{};  ///< empty for "public" too
  std::string label{};   ///< for messages

  [[nodiscard]] bool is_declared() const { return rank != undeclared; }
  [[nodiscard]] auto place() const { return std::tie(rank, kind, key, name, schema); }
  /// The lock order.
  std::strong_ordering operator<=>(const Resource& other) const {
    return place() <=> other.place();
  }
  bool operator==(const Resource& other) const { return place() == other.place(); }
};

}  // namespace unknot::detail
