// A migration's verdict, in each format.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/migration.hpp"
#include "report/text.hpp"

namespace unknot::tool {

/// "Rewrites seat while it blocks others".
std::string headline(const Hazard& hazard, const MigrationResult& result);
/// What happens, and what to do about it.
std::string story_of(const Hazard& hazard, const MigrationResult& result);
/// The migration's statement, or the recorded one that it breaks.
const SitedSql& statement_of(const Hazard& hazard, const MigrationResult& result);
/// "Migration: 2 hazards."
std::string summary_of(const MigrationResult& result);

std::string migration_as_text(const MigrationResult& result, TextStyle style);
std::string migration_as_html(const MigrationResult& result);
nlohmann::ordered_json migration_as_json(const MigrationResult& result);

}  // namespace unknot::tool
