// Which statements one connection has prepared. A statement earns a name on its second use, so
// one-off SQL costs the server nothing, and the cache starts over once it is full.
//
// A prepared statement keeps the types that were inferred for its untyped parameters, whatever DDL
// follows. So the caller's statements are parsed afresh beside each use, in the same round trip,
// and the types compared. What is still saved is the planning.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include <unknot/batch.hpp>

namespace unknot::pg {

class StatementCache {
 public:
  struct Use {
    std::string name{};         ///< empty to run it unnamed
    bool is_new = false;        ///< the caller must prepare it, or else forget() it
    bool checks_types = false;  ///< the caller must describe a fresh parse, and ask keeps_types()
  };

  Use use(const detail::Statement& statement);
  void forget(const detail::Statement& statement);
  /// Whether these parameter types are the first that were given for this name.
  bool keeps_types(const std::string& name, const std::vector<unsigned>& types);

  /// Whether the connection should run DEALLOCATE ALL and clear() when it is next idle.
  [[nodiscard]] bool wants_reset() const { return wants_reset_; }
  void request_reset() { wants_reset_ = true; }
  void clear();

 private:
  std::unordered_map<std::string, std::string> names_;  // empty name: seen once
  std::unordered_map<std::string, std::vector<unsigned>> types_;
  std::size_t issued_since_reset_ = 0;
  std::size_t issued_ever_ = 0;
  bool wants_reset_ = false;
};

}  // namespace unknot::pg
