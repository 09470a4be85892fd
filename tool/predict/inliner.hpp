// Writes a statement's parameters into its text, so that it can be replayed, saved and shown.
#pragma once

#include <map>
#include <string>

#include "record/recording.hpp"
#include "stepping/stepper.hpp"

namespace unknot::tool {

class Inliner {
 public:
  /// The server names the types and decodes the binary values.
  explicit Inliner(const std::string& conninfo) : server_(conninfo) {}

  std::string sql_of(const Statement& statement);

 private:
  std::string constant_for(const Parameter& parameter);
  std::string decoded(const Parameter& parameter);
  const std::string& cast_to(std::uint32_t type);

  SteppedSession server_;
  std::map<std::uint32_t, std::string> casts_;
};

}  // namespace unknot::tool
