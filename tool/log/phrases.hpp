// Finds the phrases of any known language in a message.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "log/languages.hpp"

namespace unknot::tool::logs {

/// Its views are parts of the text that was matched.
struct Match {
  Phrase phrase = Phrase::deadlock;
  std::array<std::string_view, 6> values{};  ///< in the order of the English phrase
  std::string_view before{};
  std::string_view rest{};

  [[nodiscard]] std::uint32_t number(std::size_t index) const;
};

using Phrases = std::initializer_list<Phrase>;

/// At the start of `text`.
std::optional<Match> match(Phrases phrases, std::string_view text);
/// The earliest that starts a word of `text`.
std::optional<Match> search(Phrases phrases, std::string_view text);
/// Whether `text` is one of them up to its first letter that is not ASCII, and is then not UTF-8.
bool is_in_another_encoding(Phrases phrases, std::string_view text);

inline bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

/// How many digits `text` starts with.
std::size_t digits_in(std::string_view text);
/// 0 if it does not fit.
std::uint32_t number_in(std::string_view text, int base = 10);

}  // namespace unknot::tool::logs
