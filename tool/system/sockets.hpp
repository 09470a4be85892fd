// Blocking stream sockets.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sys/socket.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);

  static SocketAddress of_peer(int socket);
  static SocketAddress of_own_end(int socket);
  /// "PORT" on loopback, "HOST:PORT" or "[HOST]:PORT". Throws UsageError.
  static SocketAddress parse(const std::string& text);

  [[nodiscard]] std::string host() const;
  [[nodiscard]] int port() const;
  [[nodiscard]] bool is_loopback() const;
};

/// Throws UsageError if the address is taken.
FileDescriptor listen_at(const SocketAddress& address);
/// Holds -1 once the listener has been shut down.
FileDescriptor accept_from(const FileDescriptor& listener);
FileDescriptor connect_to(const SocketAddress& address);

/// False if the other end has gone.
bool send_all(const FileDescriptor& socket, std::string_view bytes);
/// Shorter only if the other end has gone.
std::string receive_exactly(const FileDescriptor& socket, std::size_t count);

/// Whose process is at the other end of a Unix socket, or of a TCP connection on this machine.
std::optional<uid_t> peer_user(int socket);

}  // namespace unknot::tool
