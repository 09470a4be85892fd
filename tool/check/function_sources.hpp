// What a statement's functions may do that leaves no trace: catch a deadlock's error, or free a
// table or advisory lock before the statement ends. It goes by their source text.
#pragma once

#include <map>
#include <string>

#include <unknot/connection.hpp>

namespace unknot::tool {

struct HiddenWork {
  bool catches_errors = false;
  bool frees_advisory_lock = false;
  bool frees_several_advisory_locks = false;

  [[nodiscard]] bool may_free_locks() const { return catches_errors || frees_advisory_lock; }
};

class FunctionSources {
 public:
  FunctionSources() = default;
  explicit FunctionSources(Connection& connection);

  /// In the statement, and in the functions that it calls by name at any depth.
  const HiddenWork& hidden_in(const std::string& sql);
  /// Triggers' functions included.
  [[nodiscard]] bool any_catches_errors() const { return any_catches_errors_; }

 private:
  std::multimap<std::string, std::string> sources_;  // by name
  std::map<std::string, HiddenWork> by_statement_;
  bool any_catches_errors_ = false;
};

}  // namespace unknot::tool
