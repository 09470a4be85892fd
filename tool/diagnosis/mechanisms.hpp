// One function for each way in which deadlocks come about. Each is empty if the evidence does not
// fit. They are asked in this order, and the first that fits decides.
#pragma once

#include <optional>

#include "diagnosis/diagnosis.hpp"
#include "diagnosis/evidence.hpp"

namespace unknot::tool {

using Finds = std::optional<Diagnosis>;

// schema_mechanisms.cpp
Finds concurrent_index_build(const Evidence& evidence);
// upgrade_mechanisms.cpp
Finds upsert_of_unique_column(const Evidence& evidence);
Finds foreign_key_check(const Evidence& evidence);
Finds lock_upgrade(const Evidence& evidence);
// schema_mechanisms.cpp
Finds blocking_refresh(const Evidence& evidence);
Finds linked_schema_changes(const Evidence& evidence);
Finds schema_change(const Evidence& evidence);
// order_mechanisms.cpp
Finds late_constraint_check(const Evidence& evidence);
Finds cascade(const Evidence& evidence);
Finds hidden_in_code(const Evidence& evidence);
Finds overlapping_statements(const Evidence& evidence);
Finds unique_key_order(const Evidence& evidence);
Finds locked_join(const Evidence& evidence);
/// Always fits.
Diagnosis lock_order(const Evidence& evidence);

}  // namespace unknot::tool
