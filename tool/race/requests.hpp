// A request is what the application does for one call: a transaction, or several statements that
// each commit by themselves. A recording does not say where one ends, so that is inferred.
#pragma once

#include "analysis/units.hpp"

namespace unknot::tool {

struct Request {
  std::vector<const Unit*> units{};
  /// Nothing but the values that pass between its units suggests that they belong together.
  bool is_guess = false;
  /// Equal for runs of the same code: it follows from the statements that lock or write.
  std::string id{};

  /// With the statements that took the session locks which it starts with.
  [[nodiscard]] Statements statements() const;
};

/// Whether the stacks show that one call into the application sent both.
bool are_of_one_call(const CallSite& earlier, const CallSite& later);

/// Whether it can change rows.
bool is_a_write(const Statement& statement);

/// Those of the application that write, in the order of their first statements.
std::vector<Request> requests_in(const Workload& workload);

}  // namespace unknot::tool
