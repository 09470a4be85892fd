// The application's recorded statements, which still run while a migration is deployed.
#pragma once

#include "confirm/stage.hpp"
#include "model/migration.hpp"

namespace unknot::tool {

class OldCode {
 public:
  /// Runs a few of each kind on the stage, and rolls them back, to learn what they lock.
  OldCode(Stage& stage, const Workload& workload);

  /// One of each kind that would wait for it.
  [[nodiscard]] std::vector<const Statement*> blocked_by(const MigrationLock& lock) const;
  /// Those that fail in this database, and did not fail so on the stage.
  [[nodiscard]] std::vector<Hazard> broken_in(const std::string& conninfo) const;
  [[nodiscard]] std::size_t size() const { return samples_.size(); }

 private:
  struct Sample {
    const Statement* statement;
    std::string opening;
    std::string sql;
    std::string sqlstate{};
    std::set<std::pair<std::string, TableLock>> locks{};
  };

  void add(Stage& stage, const Unit& unit, const Statement& statement);
  [[nodiscard]] bool may_come_from_the_rerun(const Sample& sample,
                                             const std::string& sqlstate) const;

  const Workload& workload_;
  pg::Deadline deadline_;
  std::vector<Sample> samples_;
  bool deletes_rows_ = false;
};

}  // namespace unknot::tool
