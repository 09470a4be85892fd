// What became of the savepoints among some statements.
#pragma once

#include <span>

#include "analysis/units.hpp"

namespace unknot::tool {

struct SavepointScope {
  std::size_t first = 0;  ///< its SAVEPOINT
  std::size_t end = 0;    ///< what released or undid it, or else the number of statements
  std::size_t depth = 1;
  bool was_released = false;
  bool was_undone = false;
};

/// In the order in which they begin. After ROLLBACK TO, the savepoint begins a scope anew.
std::vector<SavepointScope> savepoint_scopes(const Statements& statements);

Statements statements_of(const RecordedTransaction& transaction);

/// Those among the first `count` whose work still stands at that point.
Statements standing_statements(const RecordedTransaction& transaction, std::size_t count);

}  // namespace unknot::tool
