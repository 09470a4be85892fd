#pragma once

#include <string>
#include <string_view>

#include "sql/spec.hpp"

namespace unknot::tool {

/// As isolationtester reads it. That ends SQL at its first }, so any within is spelled as an
/// escape.
std::string write_spec(const Spec& spec, std::string_view comment);

}  // namespace unknot::tool
