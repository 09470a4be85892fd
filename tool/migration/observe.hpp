// Runs a migration on a scratch copy, and notes what the server does for each statement.
#pragma once

#include "model/migration.hpp"
#include "pg/deadline.hpp"
#include "server/scratch_database.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

struct MigrationFile {
  std::vector<SqlBlock> statements{};
  /// Unless it has BEGIN and COMMIT of its own, or a statement that cannot run in one.
  bool is_one_transaction = true;
};

/// Throws UsageError.
MigrationFile load_migration(const std::string& path, bool is_one_transaction);

/// Nobody may be connected to the database while it is copied.
struct Pristine {
  std::string server;
  const ScratchDatabase& database;
  pg::Deadline deadline;
};

struct ObservedMigration {
  std::vector<MigrationStep> steps{};
  std::unique_ptr<ScratchDatabase> migrated{};
};

/// The files run in order, in one session. Throws UsageError if a statement fails.
ObservedMigration observe_migration(std::vector<MigrationFile> files, const Pristine& pristine);

}  // namespace unknot::tool
