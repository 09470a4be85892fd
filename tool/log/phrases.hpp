// Finds the phrases of any known language in a message.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "log/languages.hpp"

namespace unknot::tool::logs {

/// Its views are parts of the text that was matched.
struct Match {
  std::array<std::string_view, 6> values{};  ///< one for each %d and %s
  std::size_t count = 0;
  std::string_view rest{};

  [[nodiscard]] std::uint32_t number(std::size_t index) const;
};

/// At the start of `text`.
std::optional<Match> match(Phrase phrase, std::string_view text);
/// The earliest in `text`.
std::optional<Match> search(Phrase phrase, std::string_view text);

inline bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

/// How many digits `text` starts with.
std::size_t digits_in(std::string_view text);
/// 0 if it does not fit.
std::uint32_t number_in(std::string_view text, int base = 10);

}  // namespace unknot::tool::logs
