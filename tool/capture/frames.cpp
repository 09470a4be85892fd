#include "capture/frames.hpp"

#include <fmt/core.h>

namespace unknot::tool {

std::string_view Fields::bytes(std::size_t count) {
  if (count > rest_.size()) {
    throw ProtocolError{"a message is shorter than its fields"};
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view Fields::text() {
  const std::string_view taken = bytes(rest_.find('\0'));
  bytes(1);
  return taken;
}

std::uint32_t Fields::number(std::size_t size) {
  std::uint32_t value = 0;
  for (const char byte : bytes(size)) {
    value = (value << 8U) | static_cast<unsigned char>(byte);
  }
  return value;
}

void FrameReader::feed(std::string_view bytes,
                       const std::function<void(char, Fields)>& on_message) {
  constexpr std::size_t header = 5;
  buffer_ += bytes;
  std::string_view unread = buffer_;
  while (unread.size() >= header) {
    const std::size_t length = Fields{unread.substr(1)}.number(4);  // which counts itself
    if (length < 4 || length > max_message_bytes) {
      throw ProtocolError{fmt::format("a message claims {} bytes, and the limit is {} MiB", length,
                                      max_message_bytes >> 20U)};
    }
    if (unread.size() <= length) {
      break;
    }
    on_message(unread.front(), Fields{unread.substr(header, length - 4)});
    unread.remove_prefix(length + 1);
  }
  buffer_.erase(0, buffer_.size() - unread.size());
  if (buffer_.empty() && buffer_.capacity() > (1U << 20U)) {
    buffer_.shrink_to_fit();
  }
}

}  // namespace unknot::tool
