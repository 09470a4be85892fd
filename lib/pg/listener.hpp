// A connection that waits for notifications.
#pragma once

#include <string>
#include <vector>

#include "pg/connect.hpp"

namespace unknot::pg {

class Listener {
 public:
  explicit Listener(const std::string& conninfo);

  /// Runs a query with one text parameter, and tells whether its first field is true. Throws Error.
  bool ask(const char* sql, const std::string& parameter);
  /// False behind a pooler, where LISTEN delivers nothing and a session lock is not its own.
  bool listen(const std::string& channel);
  /// The payloads that have arrived. Throws ConnectionLost.
  std::vector<std::string> heard();
  [[nodiscard]] int socket() const;

 private:
  OwnedConnection connection_;
};

}  // namespace unknot::pg
