// A request for row locks, split into statements and their reading so that it can share a round
// trip with other work.
#pragma once

#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/row_locks.hpp>

#include "locks/lock_report.hpp"
#include "locks/row_finder.hpp"

namespace unknot::detail {

class RowRequest {
 public:
  /// `keys` are distinct. The finder and the keys must outlive the request.
  RowRequest(TransactionState& state, const RowFinder& finder, std::span<const Key> keys,
             RowLockOptions options, std::source_location where);

  /// Adds the statements to `trip`. The first also returns `columns`, as RowFinder::select() does.
  void add_to(std::vector<Statement>& trip, std::string_view columns = {});

  /// Indexes into the keys.
  struct Answer {
    std::vector<std::size_t> locked;
    std::vector<std::size_t> missing;
    std::vector<std::size_t> skipped;
  };
  [[nodiscard]] Answer read(std::span<const Result> trip) const;

  [[nodiscard]] std::vector<Key> keys_at(std::span<const std::size_t> indexes) const;

 private:
  [[nodiscard]] bool skips() const { return options_.wait.kind() == Wait::Kind::skip_locked; }

  const RowFinder& finder_;
  std::span<const Key> keys_;
  RowLockOptions options_;
  std::source_location where_;
  std::size_t first_statement_ = 0;
  LockReport report_;
};

}  // namespace unknot::detail
