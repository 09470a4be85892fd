#pragma once

#include <random>
#include <string>

namespace unknot::test {

/// With up to three bytes or stretches changed or added.
inline std::string mutated(std::string bytes, std::mt19937& random) {
  for (auto changes = random() % 4; changes > 0; --changes) {
    const std::size_t at = random() % bytes.size();
    const std::string splice = random() % 2 == 0
                                   ? std::string(1, static_cast<char>(random()))
                                   : bytes.substr(random() % bytes.size(), random() % 30);
    bytes.replace(at, random() % 2 == 0 ? splice.size() : 0, splice);
  }
  return bytes;
}

}  // namespace unknot::test
