#include "model/lock_mode.hpp"

#include <type_traits>

namespace unknot::tool {

LockMode weakest_rival_of(const LockMode& mode) {
  return std::visit(
      []<class Mode>(Mode held) -> LockMode {
        if constexpr (std::is_enum_v<Mode>) {
          Mode rival{};
          while (!detail::modes_of(rival).conflicts_with(detail::modes_of(held))) {
            rival = static_cast<Mode>(static_cast<int>(rival) + 1);
          }
          return rival;
        } else {
          return held;
        }
      },
      mode);
}

}  // namespace unknot::tool
