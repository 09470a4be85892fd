#pragma once

#include <string_view>
#include <vector>

namespace unknot::detail {

/// Element N holds the statements that take the schema from version N to N + 1.
const std::vector<std::vector<std::string_view>>& schema_versions();

}  // namespace unknot::detail
