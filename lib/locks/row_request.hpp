// Rows of one table: one statement, and a second that tells skipped rows from missing ones.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include <unknot/row_locks.hpp>

#include "locks/lock_report.hpp"
#include "locks/request.hpp"
#include "locks/row_finder.hpp"
#include "order/resource.hpp"

namespace unknot::detail {

class RowRequest : public LockRequest {
 public:
  /// `keys` are distinct. The first statement also returns `columns`, as RowFinder::select() does.
  RowRequest(TransactionState& state, std::shared_ptr<const RowFinder> finder,
             std::vector<Key> keys, RowLockOptions options, std::source_location where,
             std::string columns = {});

  void add_to(std::vector<Statement>& trip) override;
  void read(std::span<const Result> trip) override;

  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  [[nodiscard]] LockedRows& outcome() { return outcome_; }

 private:
  [[nodiscard]] bool skips() const { return options_.wait.kind() == Wait::Kind::skip_locked; }
  void validate(const Result& locked) const;

  TransactionState& state_;
  std::shared_ptr<const RowFinder> finder_;
  std::vector<Key> keys_;
  RowLockOptions options_;
  std::source_location where_;
  std::string columns_;
  std::size_t first_statement_ = 0;
  std::optional<Resource> validated_as_;
  bool compares_ = false;
  std::optional<LockReport> report_;
  LockedRows outcome_;
};

}  // namespace unknot::detail
