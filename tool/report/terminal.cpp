#include "report/terminal.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "values/utf8.hpp"

namespace unknot::tool {
namespace {

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

/// These make the text after them run backwards.
const char* escape_of_direction_mark(std::string_view text) {
  if (!text.starts_with('\xE2') || text.size() < 3) {
    return nullptr;
  }
  if (text[1] == '\x80' && (text[2] == '\xAB' || text[2] == '\xAE')) {
    return text[2] == '\xAB' ? "\\u202b" : "\\u202e";
  }
  return text[1] == '\x81' && text[2] == '\xA7' ? "\\u2067" : nullptr;
}

}  // namespace

std::string printable(std::string_view bytes) {
  const std::string text = detail::valid_utf8(std::string{bytes});
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : '\0');
    if (byte == 0xC2 && next >= 0x80 && next <= 0x9F) {  // U+0080 to U+009F are controls too
      shown += fmt::format("\\x{:02x}", next);
      ++at;
    } else if (const char* escape = escape_of_direction_mark(std::string_view{text}.substr(at))) {
      shown += escape;
      at += 2;
    } else if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string shortened(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) {
    return std::string{text};
  }
  std::size_t end = 0;
  for (std::size_t kept = 0; kept + 3 < width || !starts_character(text[end]); ++end) {
    kept += starts_character(text[end]) ? 1U : 0U;
  }
  return std::string{text.substr(0, end)} + "...";
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char byte : text) {
    if (std::string_view{" \t\r\n"}.find(byte) == std::string_view::npos) {
      line += byte;
    } else if (!line.empty() && !line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

void print_error(const std::exception& error) {
  std::string text = error.what();
  if (const auto* known = dynamic_cast<const Error*>(&error)) {
    Error::Fields fields = known->fields();
    fields.where = {};
    text = Error{fields}.what();
  }
  std::cerr << "unknot: " << printable(text) << '\n';
}

}  // namespace unknot::tool
