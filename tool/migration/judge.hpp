// Judges a migration: by itself, or against what the application really does.
#pragma once

#include "confirm/analyse.hpp"
#include "migration/observe.hpp"

namespace unknot::tool {

/// These throw UsageError if it fails on the server.
MigrationResult judge_migration(const std::vector<MigrationFile>& files, const Pristine& pristine);

/// The migration is added to the recording, so that its deadlocks are found as any others are.
Analysis analyse_migration(const std::vector<MigrationFile>& files, Recording& recording,
                           AnalysisOptions options);

}  // namespace unknot::tool
