// The unique keys of rows, and which of them their index takes for equal.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lab/footprint.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

/// A row's key in each of some indexes. Empty where the row is not in the index.
using KeyLabels = std::vector<std::optional<std::string>>;

/// An expression that gives KeyLabels.
std::string labels_sql(const std::vector<UniqueIndex>& indexes);

/// A lock for each label, and one with no id if the table has an exclusion constraint.
std::vector<Lock> keys_of_row(const Relation& table, const std::vector<UniqueIndex>& indexes,
                              const std::string& row, const KeyLabels& labels);

/// For FROM: the rows in the text array $1, with the table's columns and their number in
/// unknot_place. Generated columns are worked out, since a BEFORE trigger does not see them.
std::string given_rows_sql(Connection& connection, const Relation& table);

/// Keys that differ as text can be one key: 1.5 and 1.50, or two spellings under a collation that
/// ignores case. Only the server knows.
class KeyClasses {
 public:
  /// Gives each key the id of the first equal one that this object has seen, and its rank.
  void unify(Connection& connection, const Catalog& catalog,
             std::vector<std::vector<Footprint>>& footprints);

 private:
  struct Seen {
    std::map<std::string, std::size_t> places;  // by label
    std::vector<std::string> labels;
    std::vector<std::string> rows;
  };

  void unify_index(Connection& connection, const Catalog& catalog, const std::vector<Lock*>& keys);

  std::map<std::pair<std::string, std::string>, Seen> by_index_;
};

}  // namespace unknot::tool
