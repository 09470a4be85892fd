// An update gives a row a new address. This follows the WAL, so that a row keeps one number.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

#include "observe/wal.hpp"

namespace unknot::tool {

struct RowIdentity {
  static constexpr std::uint64_t first_new = std::uint64_t{1} << 62U;

  /// The address of a row that was there at the start. New rows follow, in the order of making.
  std::uint64_t number = 0;
  std::uint32_t maker = 0;  ///< the transaction that inserted a new row

  [[nodiscard]] bool is_new() const { return number >= first_new; }
  [[nodiscard]] TupleAddress first_address() const { return TupleAddress::from_number(number); }
};

class RowIdentities {
 public:
  /// Returns the row that was changed. `table` is any number that tells the tables apart.
  RowIdentity follow(std::uint64_t table, const HeapChange& change);

  [[nodiscard]] RowIdentity at(std::uint64_t table, TupleAddress address) const;
  /// Where the row that was at `address` is now.
  [[nodiscard]] TupleAddress latest(std::uint64_t table, TupleAddress address) const;

 private:
  struct Version {
    RowIdentity row;
    std::uint64_t successor = 0;
  };

  std::map<std::uint64_t, std::unordered_map<std::uint64_t, Version>> versions_;  // by address
  std::uint64_t next_number_ = RowIdentity::first_new;
};

}  // namespace unknot::tool
