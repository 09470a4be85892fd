// An upset as the report tells it.
#pragma once

#include "race/contest.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

/// The signs that are worth a finding each: one for each write, and weak ones only if all are.
std::vector<std::pair<std::size_t, Sign>> causes_of(const Upset& upset);

/// All but its fixes and callers.
Race race_of(const Contest& contest, std::size_t lane, const Sign& sign);

/// Adds it, or puts it in place of a less sure one with its id. Null if it did neither.
Race* keep_if_surer(Race race, std::vector<Race>& races);
/// The surest first.
void sort_races(std::vector<Race>& races);

/// The upset's order of steps, and then a look at the rows. It lacks the starting state.
Spec spec_of(const Contest& contest, const Sign& sign);

}  // namespace unknot::tool
