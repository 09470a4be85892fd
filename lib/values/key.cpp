#include <ostream>

#include <fmt/format.h>

#include <unknot/key.hpp>

namespace unknot {

std::string Key::to_string() const {
  return parts_.size() == 1 ? parts_.front() : fmt::format("({})", fmt::join(parts_, ", "));
}

std::ostream& operator<<(std::ostream& out, const Key& key) {
  return out << key.to_string();
}

}  // namespace unknot
