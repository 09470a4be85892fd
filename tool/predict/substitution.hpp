// Replaces the constants in a statement that stand for one row by those of another. The same number
// can mean several things, so the column beside it decides. A replay shows if that was wrong.
#pragma once

#include <string>
#include <vector>

namespace unknot::tool {

struct Substitution {
  std::string table;  ///< empty for an advisory key
  std::string column;
  std::string from;
  std::string to;
  bool is_key;
  std::size_t step;  ///< in which the row is locked
};

std::string substitute(const std::string& sql, std::size_t step,
                       const std::vector<Substitution>& changes);

}  // namespace unknot::tool
