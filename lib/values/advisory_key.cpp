#include <fmt/core.h>

#include <unknot/advisory_locks.hpp>
#include <unknot/error.hpp>

#include "values/sha256.hpp"

namespace unknot {

AdvisoryKey AdvisoryKey::pair(std::int32_t first, std::int32_t second) {
  AdvisoryKey key{(std::int64_t{first} << 32) | static_cast<std::uint32_t>(second)};
  key.is_pair_ = true;
  return key;
}

std::string AdvisoryKey::to_string() const {
  if (is_pair_) {
    return fmt::format("({}, {})", number_ >> 32, static_cast<std::int32_t>(number_));
  }
  return name_.empty() ? std::to_string(number_) : name_;
}

std::int64_t AdvisoryKey::hash(std::string_view name) {
  if (name.empty()) {
    throw UsageError{{.message = "an advisory lock's name is empty"}};
  }
  const Bytes digest = detail::sha256(name);
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < sizeof number; ++index) {
    number |= std::to_integer<std::uint64_t>(digest[index]) << (8 * index);
  }
  return static_cast<std::int64_t>(number);
}

}  // namespace unknot
