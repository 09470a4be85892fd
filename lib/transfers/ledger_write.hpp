// The one statement that locks, checks and writes. It writes nothing unless every leg is sound.
#pragma once

#include <array>
#include <source_location>
#include <span>
#include <string>

#include "locks/row_finder.hpp"
#include "transfers/account_columns.hpp"
#include "transfers/changes.hpp"

namespace unknot::detail {

/// What the write does if one of its ids is in the journal.
enum class OnTakenId {
  fail,
  fail_if_just_taken,  ///< looks first, and writes nothing if it sees one
  write_nothing,
};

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
  std::array<std::string, 3> sql_;  // for each OnTakenId
};

}  // namespace unknot::detail
