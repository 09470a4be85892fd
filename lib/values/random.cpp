#include "values/random.hpp"

#include <array>
#include <bit>

#include <openssl/rand.h>

#include <unknot/error.hpp>

namespace unknot::detail {

std::int64_t random_int64() {
  std::array<unsigned char, sizeof(std::int64_t)> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    throw Error{{.message = "OpenSSL could not supply random numbers"}};
  }
  return std::bit_cast<std::int64_t>(bytes);
}

}  // namespace unknot::detail
