// Writes a statement's values into its text, so that a replay is plain SQL that can be shown and
// saved.
#pragma once

#include <map>

#include "lab/stepper.hpp"
#include "recording/values.hpp"

namespace unknot::tool {

class Inliner {
 public:
  /// One for each literal. `session` is where the statement will run, and knows the types of binary
  /// parameters that the recording does not.
  std::vector<Value> values_in(const Statement& statement, SteppedSession& session);
  /// `server` is any connection that is not in a failed transaction.
  std::string sql_of(const Statement& statement, const std::vector<Value>& values,
                     Connection& server);

 private:
  const std::vector<Literal>& literals_of(const Statement& statement);
  const std::string& cast_to(std::uint32_t type, Connection& server);

  std::map<const std::string*, std::vector<Literal>> literals_;
  std::map<std::uint32_t, std::string> casts_;
  std::map<const std::string*, std::map<std::size_t, std::string>> inferred_casts_;  // by parameter
};

}  // namespace unknot::tool
