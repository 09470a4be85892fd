// Where a transaction's statements go: unknot's own connection, or one that it has borrowed.
#pragma once

#include <source_location>
#include <span>
#include <stop_token>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/result.hpp>

#include "pg/catalog_cache.hpp"
#include "pg/deadline.hpp"

namespace unknot::pg {

struct RunOptions {
  Deadline deadline = no_deadline;
  /// The caller promises to start over on StalePreparation.
  bool prepare = false;
  /// Brings the deadline forward to now, with Cancelled in place of DeadlineExceeded.
  std::stop_token stop{};
};

class Channel {
 public:
  virtual ~Channel() = default;

  /// One result per statement. Throws the first error.
  virtual std::vector<Result> run(std::span<const detail::Statement> statements,
                                  const RunOptions& options) = 0;

  CatalogCache& catalog() { return catalog_; }

 private:
  CatalogCache catalog_;
};

}  // namespace unknot::pg
