// One connection to a server that may be in trouble. Each question is a read-only transaction of
// its own, which gives up on a lock almost at once.
#pragma once

#include <chrono>
#include <optional>
#include <source_location>
#include <string_view>
#include <vector>

#include <unknot/pool.hpp>

#include "pg/deadline.hpp"

namespace unknot::monitor {

class Probe {
 public:
  Probe(std::string_view conninfo, std::chrono::milliseconds timeout,
        std::source_location where = std::source_location::current());

  [[nodiscard]] pg::Deadline deadline() const { return pg::Clock::now() + timeout_; }

  /// One result for each statement.
  std::vector<Result> ask(std::vector<detail::Statement> statements, pg::Deadline deadline);
  /// For what a report can do without: empty if it is refused, locked or slow. A lost connection
  /// shows at the next ask().
  std::optional<Result> try_ask(detail::Statement statement, pg::Deadline deadline);

 private:
  Pool pool_;
  std::chrono::milliseconds timeout_;
};

}  // namespace unknot::monitor
