#pragma once

#include <cstdint>

namespace unknot::detail {

/// From OpenSSL, so that forked processes never share a sequence.
std::int64_t random_int64();

}  // namespace unknot::detail
