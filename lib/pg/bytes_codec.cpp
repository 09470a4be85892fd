#include <memory>
#include <new>
#include <span>

#include <libpq-fe.h>

#include <unknot/codec.hpp>

namespace unknot {

std::string Codec<Bytes>::encode(const Bytes& value) {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  std::string text = "\\x";
  text.reserve(2 + (2 * value.size()));
  for (const std::byte byte : value) {
    text += hex_digits[std::to_integer<std::size_t>(byte) / 16];
    text += hex_digits[std::to_integer<std::size_t>(byte) % 16];
  }
  return text;
}

Bytes Codec<Bytes>::decode(std::string_view text) {
  const std::string terminated{text};
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> data{
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(terminated.c_str()), &size),
      &PQfreemem};
  if (!data) {
    throw std::bad_alloc{};
  }
  const auto bytes = std::as_bytes(std::span{data.get(), size});
  return {bytes.begin(), bytes.end()};
}

}  // namespace unknot
