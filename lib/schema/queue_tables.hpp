// Version 3 of the schema. Like the others, it is never edited once released.
#pragma once

#include <string_view>
#include <vector>

namespace unknot::detail {

std::vector<std::string_view> queue_tables();

}  // namespace unknot::detail
