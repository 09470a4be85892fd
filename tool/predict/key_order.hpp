// Ranks a transaction's keys. Code may sort rows by any of their unique keys, so each table is
// ranked by one that the statements use and that they all keep to, if there is such a key.
#pragma once

#include <map>
#include <vector>

#include "predict/specimen.hpp"

namespace unknot::tool {

class KeyOrders {
 public:
  /// Ranks every table by its primary key.
  KeyOrders() = default;
  explicit KeyOrders(const std::vector<const Specimen*>& surveyed);

  /// Fills in `keyed`.
  void rank(Specimen& specimen) const;

 private:
  std::map<std::string, Columns> columns_;  // by family; none for the server's own order
};

}  // namespace unknot::tool
