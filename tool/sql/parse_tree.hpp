#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sql/form.hpp"
#include "sql/literals.hpp"

namespace unknot::tool {

/// Empty unless `sql` is one statement that the parser accepts.
std::optional<SqlForm> parse_form(std::string_view sql, const std::vector<Literal>& literals);

}  // namespace unknot::tool
