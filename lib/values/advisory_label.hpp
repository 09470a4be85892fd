#pragma once

#include <cstdint>
#include <string>

#include <unknot/advisory_locks.hpp>

namespace unknot::detail {

/// "42" or "(1, 2)", from the two unsigned halves that pg_locks and the log show.
inline std::string advisory_label(std::uint32_t high, std::uint32_t low, bool is_pair) {
  const AdvisoryKey pair =
      AdvisoryKey::pair(static_cast<std::int32_t>(high), static_cast<std::int32_t>(low));
  return is_pair ? pair.to_string() : std::to_string(pair.number());
}

}  // namespace unknot::detail
