#pragma once

#include <chrono>

namespace unknot::detail {

/// The pause after the `failures`-th failure: `first`, doubled each time up to `most`, less a
/// random part of up to half so that rivals stop colliding.
std::chrono::microseconds backoff(int failures, std::chrono::microseconds first,
                                  std::chrono::microseconds most);

}  // namespace unknot::detail
