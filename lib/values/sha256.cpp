#include "values/sha256.hpp"

#include <openssl/sha.h>

namespace unknot::detail {

Bytes sha256(std::string_view data) {
  Bytes digest(SHA256_DIGEST_LENGTH);
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace unknot::detail
