#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

/// On one line, without comments, and within about `most` bytes. Lists of columns and values go
/// first, and then joins, so that FROM, WHERE and the locking clause stay. It is for reading only.
std::string folded_sql(std::string_view sql, std::size_t most);

}  // namespace unknot::tool
