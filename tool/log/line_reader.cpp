#include "log/line_reader.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <unknot/error.hpp>

namespace unknot::tool::logs {
namespace {

constexpr unsigned bytes_per_read = 256U << 10U;

}  // namespace

LineReader::LineReader(const std::string& path)
    : file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"),
            &gzclose) {
  if (!file_) {
    throw UsageError{
        {.message = fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)),
         .hint = "Name a log file or a folder that you may read, or - for standard input."}};
  }
}

std::optional<std::string_view> LineReader::next() {
  while (true) {
    const std::size_t end = unread_.find(line_break_);
    if (end != std::string_view::npos) {
      const std::string_view line = take(end);
      unread_.remove_prefix(1);
      if (!std::exchange(in_long_line_, false)) {
        return line;
      }
    } else if (in_long_line_) {
      unread_ = {};
      if (!refill()) {
        return std::nullopt;
      }
    } else if (unread_.size() >= longest_line) {
      in_long_line_ = true;
      return take(unread_.size());
    } else if (!refill()) {
      return unread_.empty() ? std::nullopt : std::optional{take(unread_.size())};
    }
  }
}

std::uint64_t LineReader::bytes_read() const {
  return static_cast<std::uint64_t>(std::max<z_off_t>(gzoffset(file_.get()), 0));
}

std::string LineReader::damage() const {
  int code = Z_OK;
  const std::string_view message = gzerror(file_.get(), &code);
  return code == Z_OK ? "" : std::string{message.substr(message.rfind(": ") + 2)};
}

bool LineReader::refill() {
  const bool is_first = buffer_.empty();
  const std::size_t kept = unread_.size();
  if (kept > 0) {
    std::memmove(buffer_.data(), unread_.data(), kept);
  }
  buffer_.resize(std::max(buffer_.size(), kept + bytes_per_read));
  const int count = std::max(gzread(file_.get(), buffer_.data() + kept, bytes_per_read), 0);
  unread_ = {buffer_.data(), kept + static_cast<std::size_t>(count)};
  // A terminal can turn each line break of a paste into a bare carriage return.
  const std::string_view inside = unread_.substr(0, unread_.find_last_not_of("\r\n"));
  if (is_first && inside.find('\n') == std::string_view::npos &&
      inside.find('\r') != std::string_view::npos) {
    line_break_ = '\r';
  }
  return count > 0;
}

std::string_view LineReader::take(std::size_t length) {
  std::string_view line = unread_.substr(0, length);
  unread_.remove_prefix(length);
  while (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return line.starts_with(byte_order_mark) ? line.substr(byte_order_mark.size()) : line;
}

}  // namespace unknot::tool::logs
