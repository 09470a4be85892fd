#include "transaction/backoff.hpp"

#include <algorithm>
#include <cstdlib>

#include "values/random.hpp"

namespace unknot::detail {

std::chrono::microseconds backoff(int failures, std::chrono::microseconds first,
                                  std::chrono::microseconds most) {
  std::chrono::microseconds ceiling = std::min(first, most);
  for (int doubled = 1; doubled < failures && ceiling < most && ceiling.count() > 0; ++doubled) {
    ceiling = std::min(2 * ceiling, most);
  }
  const std::int64_t jitter = std::abs(random_int64() % ((ceiling.count() / 2) + 1));
  return ceiling - std::chrono::microseconds{jitter};
}

}  // namespace unknot::detail
