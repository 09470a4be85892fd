// Puts back the rows that were committed over since some point, without a copy of them: a
// transaction that stays open still sees the old ones, and the WAL says which those are.
#pragma once

#include "lab/saved_sequences.hpp"
#include "observe/wal.hpp"

namespace unknot::tool {

class Checkpoint {
 public:
  /// `keeper` is a connection to the database that is not used meanwhile. `wal` can read the WAL.
  Checkpoint(Connection& keeper, Connection& wal, const Catalog& catalog);

  /// Once. The tables must be as they were defined then.
  void restore(Connection& control, const Catalog& catalog, std::uint32_t database);

 private:
  Connection& keeper_;
  Connection& wal_;
  SavedSequences sequences_;
  std::int64_t position_ = 0;
  std::string first_new_xid_;
};

}  // namespace unknot::tool
