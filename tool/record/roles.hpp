// Tells the application's work from migrations, and both from a test suite's set-up and clean-up.
#pragma once

#include "record/sampler.hpp"

namespace unknot::tool {

/// `in_use` are the tables that have had rows, or that the application has locked.
Sample::Role role_of(std::span<const SeenStep> steps, const Tables& in_use);

Tables tables_made_by(std::span<const SeenStep> steps);

}  // namespace unknot::tool
