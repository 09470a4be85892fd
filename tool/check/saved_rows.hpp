// A copy of every table, from which the starting state is put back in a few milliseconds, where a
// new database would take a hundred. Rows keep their order and tables their statistics, because
// both decide in which order a statement locks.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "footprint/footprint.hpp"
#include "footprint/relations.hpp"

namespace unknot::tool {

class SavedRows {
 public:
  /// Takes a superuser. Empty if the data is too large, or a trigger would notice the restoring.
  static std::optional<SavedRows> save(Connection& connection, Relations& relations);

  void restore(Connection& connection, Relations& relations, const Tables& tables) const;

 private:
  std::map<std::uint32_t, std::string> refill_sql_;  // for the tables that have rows
};

/// SQL that puts every sequence back where it is now. A rollback does not.
std::string sequence_reset_sql(Connection& connection, const Relations& relations);

}  // namespace unknot::tool
