#pragma once

#include <functional>

namespace unknot::tool {

/// For use within one run. Ids that last come from stable_id().
template <class... Parts>
std::size_t hash_of(const Parts&... parts) {
  constexpr std::size_t prime = 1'099'511'628'211U;
  std::size_t hash = 0;
  ((hash = (hash * prime) ^ std::hash<Parts>{}(parts)), ...);
  return hash;
}

}  // namespace unknot::tool
