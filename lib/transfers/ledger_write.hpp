// The one statement that locks, checks and writes. It writes nothing unless every leg is sound.
#pragma once

#include <source_location>
#include <span>
#include <string>

#include "locks/row_finder.hpp"
#include "transfers/account_columns.hpp"
#include "transfers/changes.hpp"

namespace unknot::detail {

/// What the write does if a rival has journalled one of its ids in the meantime.
enum class OnTakenId { fail, write_nothing };

class LedgerWrite {
 public:
  LedgerWrite(const RowFinder& finder, const AccountColumns& columns);

  /// The statement returns whether it wrote. `write_nothing` is for the legs of a single order.
  [[nodiscard]] Statement of(std::span<const Posting> postings, OnTakenId on_taken_id,
                             std::source_location where) const;

 private:
  std::string table_sql_;
  std::string key_name_;
  std::string balance_name_;
  std::string or_fail_sql_;
  std::string or_nothing_sql_;
};

}  // namespace unknot::detail
