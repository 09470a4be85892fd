// A copy of some tables, from which the starting state is put back in a few milliseconds, where a
// new database would take a hundred. Rows keep their order and tables their statistics, because
// both decide in which order a statement locks.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lab/footprint.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

class SavedRows {
 public:
  /// Takes a superuser. Empty if the data is too large, or a rule would notice the restoring.
  static std::optional<SavedRows> save(Connection& connection, Catalog& catalog,
                                       const Tables& tables);

  /// `tables` must be among those saved.
  void restore(Connection& connection, Catalog& catalog, const Tables& tables) const;

 private:
  std::map<std::uint32_t, std::string> refill_sql_;  // for the tables that have rows
};

}  // namespace unknot::tool
