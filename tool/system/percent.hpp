#pragma once

#include <cctype>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace unknot::tool {

/// For a part of a URI. Letters, digits, "_-." and the bytes in `also_plain` stay.
inline std::string percent_encoded(std::string_view text, std::string_view also_plain = "") {
  std::string encoded;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = std::isalnum(code) != 0 || byte == '_' || byte == '-' || byte == '.' ||
                          also_plain.find(byte) != std::string_view::npos;
    encoded += is_plain ? std::string{byte} : fmt::format("%{:02X}", code);
  }
  return encoded;
}

}  // namespace unknot::tool
