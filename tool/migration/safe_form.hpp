// Proposes a form of a migration that blocks less. Only running it shows that it is right.
#pragma once

#include "model/migration.hpp"

namespace unknot::tool {

SafeForm propose_safe_form(const std::vector<MigrationStep>& steps,
                           const std::vector<Hazard>& hazards);

}  // namespace unknot::tool
