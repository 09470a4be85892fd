// Where the sequences stood, so that they can be put back. A rollback does not do that.
#pragma once

#include <map>
#include <string>

#include "lab/footprint.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

class SavedSequences {
 public:
  SavedSequences(Connection& connection, const Catalog& catalog);

  /// Names that are not of sequences are passed over.
  void restore(Connection& connection, const Tables& names) const;
  void restore_all(Connection& connection) const;

 private:
  std::map<std::string, std::string> reset_sql_;
};

}  // namespace unknot::tool
