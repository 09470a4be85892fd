#include "analysis/cells.hpp"

#include <algorithm>

#include "sql/literals.hpp"

namespace unknot::tool {

int compare_values(std::string_view first, std::string_view second, bool may_be_numbers) {
  if (!may_be_numbers || !is_integer(first) || !is_integer(second)) {
    return std::clamp(first.compare(second), -1, 1);
  }
  const bool is_negative = first.starts_with('-');
  if (is_negative != second.starts_with('-')) {
    return is_negative ? -1 : 1;
  }
  const int by_length = first.size() < second.size() ? -1 : 1;
  const int by_size =
      first.size() != second.size() ? by_length : compare_values(first, second, false);
  return is_negative ? -by_size : by_size;
}

bool is_distinctive(std::string_view value) {
  constexpr std::size_t shortest = 12;
  return value.size() >= shortest && value.size() <= 100 &&
         value.find_first_of("0123456789") != std::string_view::npos &&
         value.find('@') == std::string_view::npos;
}

}  // namespace unknot::tool
