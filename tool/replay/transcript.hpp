// A server's replies in the form that isolationtester prints.
#pragma once

#include <string>

struct pg_result;

namespace unknot::tool {

/// A table, an error's headline, or nothing.
std::string reply_as_text(const pg_result* reply);

}  // namespace unknot::tool
