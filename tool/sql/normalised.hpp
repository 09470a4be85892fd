#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

/// In lower case, without comments, and with ? for each value or list of values. Empty if the SQL
/// cannot be scanned. The ids in baselines of the first release are hashes of this, so it is fixed.
std::string normalised_sql(std::string_view sql);

}  // namespace unknot::tool
