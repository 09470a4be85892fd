// Puts back the rows that were committed over since some point, without a copy of them: a
// transaction that stays open still sees the old ones, and the WAL says which those are.
#pragma once

#include "confirm/rows.hpp"
#include "lab/saved_sequences.hpp"
#include "observe/wal.hpp"

namespace unknot::tool {

class RowCheckpoint {
 public:
  using RowsByTable = std::map<const Relation*, FoundRows>;

  /// `keeper` is a connection to the database that is not used meanwhile. `wal` can read the WAL.
  RowCheckpoint(Connection& keeper, Connection& wal);

  /// For each table that was written, the rows that are gone. The tables must be as they were
  /// defined then.
  RowsByTable lost_rows(Connection& control, const Catalog& catalog, std::uint32_t database);
  /// A condition for those that were made since.
  [[nodiscard]] std::string is_new_sql() const;
  /// Once. The rows of those in `ordered` get their old order too, if they are few.
  void restore(Connection& control, const RowsByTable& lost,
               const std::set<std::string>& ordered = {});

 private:
  Connection& keeper_;
  Connection& wal_;
  std::int64_t position_ = 0;
  std::string first_new_xid_;
};

/// With the sequences.
class Checkpoint {
 public:
  Checkpoint(Connection& keeper, Connection& wal, const Catalog& catalog)
      : sequences_(keeper, catalog), rows_(keeper, wal) {}

  void restore(Connection& control, const Catalog& catalog, std::uint32_t database) {
    rows_.restore(control, rows_.lost_rows(control, catalog, database));
    sequences_.restore_all(control);
  }

 private:
  SavedSequences sequences_;
  RowCheckpoint rows_;
};

}  // namespace unknot::tool
