#include "values/utf8.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace unknot::detail {
namespace {

/// 0 if `text` does not start with a well-formed character other than NUL.
std::size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return lead == 0 ? 0 : 1;
  }
  if (length == 1 || length > 4 || length > text.size()) {
    return 0;
  }
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<unsigned char>(byte)) != 1) {
      return 0;
    }
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x1'0000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least.at(length - 2) && code <= 0x10'FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string valid_utf8(std::string text) {
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t length = utf8_length(std::string_view{text}.substr(at)); length > 0) {
      at += length;
    } else {
      text[at++] = '?';
    }
  }
  return text;
}

}  // namespace unknot::detail
