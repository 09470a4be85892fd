// A real PgBouncer in front of the shared server, on a private socket.
#pragma once

#include <optional>
#include <string>

#include "support/program.hpp"

namespace unknot::test {

class PgBouncer {
 public:
  explicit PgBouncer(int server_connections, const std::string& mode = "transaction");

  /// `direct`, rerouted through the pooler.
  [[nodiscard]] std::string conninfo(const std::string& direct) const;

 private:
  TemporaryDirectory directory_;
  std::optional<Running> running_;
};

}  // namespace unknot::test
