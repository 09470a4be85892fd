#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "values/sha256.hpp"

namespace unknot::tool {

/// Twelve hexadecimal digits, whatever the order of the parts. Baselines hold these, so it is
/// fixed.
inline std::string stable_id(std::vector<std::string> parts) {
  std::ranges::sort(parts);
  const Bytes hash = detail::sha256(fmt::format("{}", fmt::join(parts, "\n")));
  std::string id;
  for (const auto byte : std::span{hash}.first(6)) {
    id += fmt::format("{:02x}", static_cast<unsigned>(byte));
  }
  return id;
}

}  // namespace unknot::tool
