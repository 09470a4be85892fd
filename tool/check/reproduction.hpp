#pragma once

#include "check/explain.hpp"

namespace unknot::tool {

/// A spec with one permutation, which deadlocks under isolationtester and then ends.
Spec make_reproduction(const Spec& input, const Finding& finding);

}  // namespace unknot::tool
