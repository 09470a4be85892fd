// Which statements one connection has prepared. A statement earns a name on its second use, so
// one-off SQL costs the server nothing, and the cache starts over once it is full.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>

#include <unknot/batch.hpp>

namespace unknot::pg {

class StatementCache {
 public:
  struct Use {
    std::string name{};   ///< empty to run it unnamed
    bool is_new = false;  ///< the caller must prepare it, or else forget() it
  };

  Use use(const detail::Statement& statement);
  void forget(const detail::Statement& statement);

  /// Whether the connection should run DEALLOCATE ALL and clear() when it is next idle.
  [[nodiscard]] bool wants_reset() const { return wants_reset_; }
  void request_reset() { wants_reset_ = true; }
  void clear();

 private:
  std::unordered_map<std::string, std::string> names_;  // empty name: seen once
  std::size_t issued_since_reset_ = 0;
  std::size_t issued_ever_ = 0;
  bool wants_reset_ = false;
};

}  // namespace unknot::pg
