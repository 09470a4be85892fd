#include "log/phrases.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "values/utf8.hpp"

namespace unknot::tool::logs {
namespace {

/// Bounds the work for each place where a phrase might start.
constexpr std::size_t longest_value = 300;

constexpr std::size_t phrase_count = static_cast<std::size_t>(Phrase::at_row) + 1;

std::string_view first_words(std::string_view pattern) {
  return pattern.substr(0, pattern.find('%'));
}

/// The longest first. A pattern that starts with a text is found under every byte.
const std::vector<std::string_view>& patterns_of(Phrase wanted, char first_byte) {
  static const auto index = [] {
    std::vector<std::array<std::vector<std::string_view>, 256>> all(phrase_count);
    for (const auto& [phrase, pattern] : vocabulary().phrases) {
      auto& by_first_byte = all.at(static_cast<std::size_t>(phrase));
      if (!pattern.starts_with('%')) {
        by_first_byte.at(static_cast<unsigned char>(pattern.front())).emplace_back(pattern);
        continue;
      }
      for (std::size_t first = 0; first < by_first_byte.size(); ++first) {
        if (pattern.at(2) == 's' || is_digit(static_cast<char>(first))) {
          by_first_byte.at(first).emplace_back(pattern);
        }
      }
    }
    return all;
  }();
  return index[static_cast<std::size_t>(wanted)].at(static_cast<unsigned char>(first_byte));
}

/// A text runs to the first occurrence of the words after it, or else to the end of its line.
std::size_t text_value_length(std::string_view text, std::string_view next_words) {
  if (next_words.empty()) {
    return std::min(text.find('\n'), text.size());
  }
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
    const std::size_t length = pattern.at(2) == 'd'
                                   ? digits_in(text)
                                   : text_value_length(text, first_words(pattern.substr(3)));
    if (length == 0 || length == std::string_view::npos) {
      return std::nullopt;
    }
    found.values.at(static_cast<std::size_t>(pattern.at(1) - '1')) = text.substr(0, length);
    text.remove_prefix(length);
    pattern.remove_prefix(3);
  }
}

/// Up to the pattern's first value. It rules out nearly all, before a Match has to be set up.
bool starts_alike(std::string_view pattern, std::string_view text) {
  const std::string_view differing{std::ranges::mismatch(pattern, text).in1, pattern.end()};
  return differing.empty() || differing.front() == '%';
}

bool is_in_ascii_word(char byte) {
  return is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

}  // namespace

std::uint32_t Match::number(std::size_t index) const {
  return number_in(values.at(index));
}

std::optional<Match> match(Phrases phrases, std::string_view text) {
  if (text.size() < 2) {
    return std::nullopt;
  }
  std::optional<Match> best;
  std::size_t longest = 0;
  for (const Phrase phrase : phrases) {
    for (const std::string_view pattern : patterns_of(phrase, text.front())) {
      if (pattern.size() <= longest || !starts_alike(pattern, text)) {
        continue;
      }
      if (const auto found = match_pattern(pattern, text)) {
        best = found;
        best->phrase = phrase;
        longest = pattern.size();
      }
    }
  }
  return best;
}

std::optional<Match> search(Phrases phrases, std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    // A driver may print a line break as a backslash and an n.
    const bool starts_word =
        at == 0 || !is_in_ascii_word(text[at - 1]) || text.substr(0, at).ends_with("\\n");
    if (!starts_word) {
      continue;
    }
    if (auto found = match(phrases, text.substr(at))) {
      found->before = text.substr(0, at);
      return found;
    }
  }
  return std::nullopt;
}

bool is_in_another_encoding(Phrases phrases, std::string_view text) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  const auto plain =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_ascii) - text.begin());
  const std::string start{text.substr(0, plain + 1)};
  if (plain == text.size() || plain == 0 ||
      detail::valid_utf8(std::string{text.substr(0, plain + 4)}).starts_with(start)) {
    return false;
  }
  const auto goes_on_likewise = [&](std::string_view words) {
    return words.size() > plain && words.starts_with(text.substr(0, plain)) &&
           !is_ascii(static_cast<unsigned char>(words[plain]));
  };
  return std::ranges::any_of(phrases, [&](Phrase phrase) {
    return std::ranges::any_of(patterns_of(phrase, text.front()), goes_on_likewise);
  });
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
