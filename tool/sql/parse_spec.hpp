// Reads the grammar of isolationtester 18. Errors are UsageErrors, as "file:line:column: problem".
#pragma once

#include <string>
#include <string_view>

#include "sql/spec.hpp"

namespace unknot::tool {

Spec parse_spec(std::string_view text, const std::string& file);
Spec load_spec(const std::string& path);

}  // namespace unknot::tool
