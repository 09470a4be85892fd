#pragma once

#include "cli/command.hpp"

namespace unknot::tool {

/// Throws UsageError if a file that the command writes is one that it reads, or writes twice.
void refuse_overwriting(const Usage& usage, const std::vector<Flag>& flags);

}  // namespace unknot::tool
