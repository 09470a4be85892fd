// Says of a finding's locks what reports and advice need: their keys, their order and their causes.
#pragma once

#include <map>
#include <string>

#include "check/explain.hpp"
#include "lab/table_facts.hpp"

namespace unknot::tool {

class LockUses {
 public:
  /// The workspace must be in the starting state, where rows are looked up by their address.
  LockUses(Workspace& workspace, const Finding& finding)
      : workspace_(workspace), finding_(finding) {}

  /// Without its step.
  LockUse use_of(Action action, const Lock& lock);
  /// With no words on its cause.
  LockTarget target_of(const Lock& lock);
  /// Of each table that has been asked about.
  [[nodiscard]] const std::map<std::string, TableFacts>& tables() const { return tables_; }

 private:
  const std::map<std::string, RowKey>& row_keys(const Relation& table);
  [[nodiscard]] std::vector<std::int64_t> ranks_offered(Action action, const Lock& lock) const;

  Workspace& workspace_;
  const Finding& finding_;
  std::map<std::string, TableFacts> tables_;
  std::map<std::string, std::map<std::string, RowKey>> row_keys_;
};

}  // namespace unknot::tool
