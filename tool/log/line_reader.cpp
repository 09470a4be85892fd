#include "log/line_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "log/labels.hpp"
#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t bytes_per_read = 128U << 10U;

}  // namespace

std::optional<std::string_view> LineReader::next() {
  for (std::size_t searched = 0;;) {
    const std::size_t end = unread_.find(line_break_, searched);
    if (end != std::string_view::npos) {
      const std::string_view line = take(end, false);
      unread_.remove_prefix(1);
      return line;
    }
    if (unread_.size() >= longest_part) {
      return take(unread_.size(), true);
    }
    searched = unread_.size();
    if (!refill()) {
      return unread_.empty() ? std::nullopt : std::optional{take(unread_.size(), false)};
    }
  }
}

void LineReader::skip_traffic() {
  std::size_t number = number_;
  for (std::string_view rest = unread_; !is_cut_; ++number) {
    const std::size_t end = rest.find(line_break_);
    if (end == std::string_view::npos) {
      return;
    }
    if (rest.front() != '\t') {
      if (!is_digit(rest.front()) || !prefix_of_traffic({rest.data(), end})) {
        return;
      }
      unread_ = rest;
      number_ = number;
    }
    rest.remove_prefix(end + 1);
  }
}

bool LineReader::refill() {
  const bool is_first = buffer_.empty();
  const std::size_t kept = unread_.size();
  if (kept > 0 && unread_.data() != buffer_.data()) {
    std::memmove(buffer_.data(), unread_.data(), kept);
  }
  buffer_.resize(std::max(buffer_.size(), kept + bytes_per_read));
  const std::size_t count = bytes_.read(std::span{buffer_}.subspan(kept, bytes_per_read));
  unread_ = {buffer_.data(), kept + count};
  if (is_first) {
    // A terminal can turn each line break of a paste into a bare carriage return.
    const std::string_view inside = unread_.substr(0, unread_.find_last_not_of("\r\n"));
    const bool has_only_returns =
        inside.find('\n') == std::string_view::npos && inside.find('\r') != std::string_view::npos;
    line_break_ = has_only_returns ? '\r' : '\n';
    const std::string_view start = unread_.substr(0, 16);
    const bool alternates = std::ranges::count(start, '\0') == 8 &&
                            start.find(std::string_view{"\0\0", 2}) == std::string_view::npos;
    has_wide_characters_ =
        start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || alternates;
  }
  return count > 0;
}

std::string_view LineReader::take(std::size_t length, bool is_cut) {
  std::string_view line = unread_.substr(0, length);
  unread_.remove_prefix(length);
  number_ += std::exchange(is_cut_, is_cut) ? 0U : 1U;
  while (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return line.starts_with(byte_order_mark) ? line.substr(byte_order_mark.size()) : line;
}

}  // namespace unknot::tool::logs
