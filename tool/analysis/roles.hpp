// Tells the application from its migrations, and both from the tests' set-up and clean-up.
#pragma once

#include "analysis/units.hpp"

namespace unknot::tool {

/// For Workload::old_relations.
std::vector<std::set<NamedTable>> old_relations_in(const Recording& recording);

/// Whether the name, which may lack its schema, is among them.
bool is_old(const NamedTable& name, const std::set<NamedTable>& old_relations);

Role role_of(const Unit& unit, const Workload& workload);

/// Once all units are known: in a suite that names its tests, what runs between the statements that
/// make its tables, before any test has begun, is the application's installer.
void mark_installation(Workload& workload);

/// Once all units are known: a single INSERT is set-up if it only ever runs straight after other
/// set-up, and the tests then do other things. Django's content types are loaded so.
void mark_seed_data(Workload& workload);

}  // namespace unknot::tool
