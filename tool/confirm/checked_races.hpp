// `unknot check --races`: races each pair of the sessions, in every order that can differ.
#pragma once

#include "check/check.hpp"
#include "race/contest.hpp"

namespace unknot::tool {

/// Adds the races to what `check` found, with a gap for each pair that could not be searched.
void add_races(const CheckInput& input, const CheckOptions& options, CheckOutcome& outcome,
               Thoroughness thoroughness = Thoroughness::all_that_differ);

}  // namespace unknot::tool
