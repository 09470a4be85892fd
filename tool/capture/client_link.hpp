// The proxy's side of a client's connection, which the client may ask to encrypt.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool {

/// A key that never leaves this process, and a self-signed certificate for the loopback addresses.
class TlsIdentity {
 public:
  TlsIdentity();

  [[nodiscard]] const std::string& certificate_pem() const { return certificate_pem_; }
  [[nodiscard]] SSL_CTX* context() const { return context_.get(); }

 private:
  std::shared_ptr<SSL_CTX> context_;
  std::string certificate_pem_;
};

/// One thread may read while another sends.
class ClientLink {
 public:
  explicit ClientLink(const FileDescriptor& socket) : socket_(socket) {}

  [[nodiscard]] const FileDescriptor& socket() const { return socket_; }
  /// All that follows is encrypted. The handshake is part of the next read.
  void start_tls(const TlsIdentity& identity);

  /// Empty at the end, as after a handshake that failed.
  std::string read_some();
  /// Shorter only at the end.
  std::string read_exactly(std::size_t count);
  /// False if the client has gone.
  bool send(std::string_view bytes);

 private:
  std::string decrypt(std::size_t most);
  bool send_encrypted(std::string_view bytes);

  const FileDescriptor& socket_;
  std::shared_ptr<SSL> tls_;
  std::mutex tls_mutex_;  // never held while waiting for the socket
  std::mutex send_mutex_;
};

}  // namespace unknot::tool
