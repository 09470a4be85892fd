// Tables that follow each other in the lock order and share a mode: one LOCK statement.
#pragma once

#include <optional>
#include <source_location>
#include <vector>

#include <unknot/table_locks.hpp>

#include "locks/lock_report.hpp"
#include "locks/request.hpp"
#include "values/names.hpp"

namespace unknot::detail {

class TableRequest : public LockRequest {
 public:
  TableRequest(TransactionState& state, TableLock mode, Wait wait, std::source_location where)
      : state_(state), mode_(mode), wait_(wait), where_(where) {}

  [[nodiscard]] TableLock mode() const { return mode_; }
  void add_table(TableName table) { tables_.push_back(std::move(table)); }

  void add_to(std::vector<Statement>& trip) override;
  void read(std::span<const Result> trip) override;

 private:
  TransactionState& state_;
  TableLock mode_;
  Wait wait_;
  std::source_location where_;
  std::vector<TableName> tables_;
  std::vector<LockReport> reports_;
};

}  // namespace unknot::detail
