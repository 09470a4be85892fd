// The framing of PostgreSQL's wire protocol. Whatever does not fit it is a ProtocolError.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace unknot::tool {

inline constexpr std::size_t max_message_bytes = 256U << 20U;

struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads a message's fields from left to right.
class Fields {
 public:
  explicit Fields(std::string_view body) : rest_(body) {}

  std::string_view bytes(std::size_t count);
  /// Up to a NUL byte.
  std::string_view text();
  /// Unsigned, of 1 to 4 bytes.
  std::uint32_t number(std::size_t size);
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// Cuts one direction of a connection into messages, however its bytes arrive.
class FrameReader {
 public:
  void feed(std::string_view bytes, const std::function<void(char, Fields)>& on_message);

 private:
  std::string buffer_;
};

}  // namespace unknot::tool
