#include "log/phrases.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace unknot::tool::logs {
namespace {

/// Bounds the work for each place where a phrase might start.
constexpr std::size_t longest_value = 300;

const std::vector<std::string_view>& patterns_of(Phrase phrase) {
  static const auto by_phrase = [] {
    std::array<std::vector<std::string_view>, static_cast<std::size_t>(Phrase::at_row) + 1> all;
    for (const Language& language : languages()) {
      for (const auto& [which, pattern] : language.phrases) {
        all.at(static_cast<std::size_t>(which)).push_back(pattern);
      }
    }
    return all;
  }();
  return by_phrase.at(static_cast<std::size_t>(phrase));
}

std::string_view first_words(std::string_view pattern) {
  return pattern.substr(0, pattern.find('%'));
}

/// A %s runs to the first occurrence of the words after it, within its line.
std::size_t text_value_length(std::string_view text, std::string_view next_words) {
  text = text.substr(0, longest_value);
  return text.substr(0, text.find('\n')).find(next_words);
}

std::optional<Match> match_pattern(std::string_view pattern, std::string_view text) {
  Match found;
  while (true) {
    const std::string_view words = first_words(pattern);
    if (!text.starts_with(words)) {
      return std::nullopt;
    }
    text.remove_prefix(words.size());
    pattern.remove_prefix(words.size());
    if (pattern.empty()) {
      found.rest = text;
      return found;
    }
    const std::size_t length = pattern.starts_with("%d")
                                   ? digits_in(text)
                                   : text_value_length(text, first_words(pattern.substr(2)));
    if (length == 0 || length == std::string_view::npos) {
      return std::nullopt;
    }
    found.values.at(found.count++) = text.substr(0, length);
    text.remove_prefix(length);
    pattern.remove_prefix(2);
  }
}

}  // namespace

std::uint32_t Match::number(std::size_t index) const {
  return number_in(values.at(index));
}

std::optional<Match> match(Phrase phrase, std::string_view text) {
  for (const std::string_view pattern : patterns_of(phrase)) {
    if (!text.starts_with(pattern.front())) {
      continue;
    }
    if (auto found = match_pattern(pattern, text)) {
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Match> search(Phrase phrase, std::string_view text) {
  std::optional<Match> earliest;
  std::size_t earliest_at = text.size();
  for (const std::string_view pattern : patterns_of(phrase)) {
    const std::string_view words = first_words(pattern);
    const std::string_view before = text.substr(0, earliest_at + words.size() - 1);
    for (std::size_t at = before.find(words); at < earliest_at; at = before.find(words, at + 1)) {
      if (auto found = match_pattern(pattern, text.substr(at))) {
        earliest = found;
        earliest_at = at;
      }
    }
  }
  return earliest;
}

std::size_t digits_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

std::uint32_t number_in(std::string_view text, int base) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

}  // namespace unknot::tool::logs
