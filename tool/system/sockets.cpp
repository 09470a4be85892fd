#include "system/sockets.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <unknot/error.hpp>

namespace unknot::tool {
namespace {

const sockaddr* as_generic(const SocketAddress& address) {
  return reinterpret_cast<const sockaddr*>(&address.storage);
}

std::pair<std::string, std::string> host_and_port(const SocketAddress& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{'0'};
  getnameinfo(as_generic(address), address.size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

void switch_on(const FileDescriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

FileDescriptor new_socket(const SocketAddress& address) {
  return FileDescriptor{socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
}

}  // namespace

SocketAddress SocketAddress::of_peer(int socket) {
  SocketAddress address;
  getpeername(socket, reinterpret_cast<sockaddr*>(&address.storage), &address.size);
  return address;
}

SocketAddress SocketAddress::of_own_end(int socket) {
  SocketAddress address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address.storage), &address.size);
  return address;
}

SocketAddress SocketAddress::parse(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const std::string port = text.substr(colon + 1);
  std::string host = colon == std::string::npos || colon == 0 ? "127.0.0.1" : text.substr(0, colon);
  std::erase_if(host, [](char byte) { return byte == '[' || byte == ']'; });
  const bool is_port = !port.empty() && port.size() <= 5 &&
                       port.find_first_not_of("0123456789") == std::string::npos &&
                       std::stoi(port) <= 65535;
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (!is_port || getaddrinfo(host == "localhost" ? "127.0.0.1" : host.c_str(), port.c_str(),
                              &hints, &found) != 0) {
    throw UsageError{{.message = fmt::format("\"{}\" is not an address to listen on", text),
                      .hint = "Write a port, such as 6543, or HOST:PORT."}};
  }
  SocketAddress address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

std::string SocketAddress::host() const {
  return host_and_port(*this).first;
}

int SocketAddress::port() const {
  return std::stoi(host_and_port(*this).second);
}

bool SocketAddress::is_loopback() const {
  return host().starts_with("127.") || host() == "::1";
}

FileDescriptor listen_at(const SocketAddress& address) {
  FileDescriptor listener = new_socket(address);
  switch_on(listener, SOL_SOCKET, SO_REUSEADDR);
  if (bind(listener.get(), as_generic(address), address.size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw UsageError{{.message = fmt::format("cannot listen on {} port {}: {}", address.host(),
                                             address.port(), cause),
                      .hint = "Choose another address."}};
  }
  return listener;
}

FileDescriptor accept_from(const FileDescriptor& listener) {
  while (true) {
    FileDescriptor accepted{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (accepted.get() >= 0 || errno == EINVAL) {
      switch_on(accepted, IPPROTO_TCP, TCP_NODELAY);
      return accepted;
    }
    usleep(10'000);  // out of descriptors, most likely, until a connection ends
  }
}

FileDescriptor connect_to(const SocketAddress& address) {
  FileDescriptor connected = new_socket(address);
  if (connect(connected.get(), as_generic(address), address.size) != 0) {
    throw_errno("cannot connect to the server");
  }
  switch_on(connected, IPPROTO_TCP, TCP_NODELAY);
  return connected;
}

bool send_all(const FileDescriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::string receive_exactly(const FileDescriptor& socket, std::size_t count) {
  std::string bytes(count, '\0');
  const ssize_t received = TEMP_FAILURE_RETRY(recv(socket.get(), bytes.data(), count, MSG_WAITALL));
  bytes.resize(received > 0 ? static_cast<std::size_t>(received) : 0);
  return bytes;
}

std::optional<uid_t> peer_user(int socket) {
  const SocketAddress peer = SocketAddress::of_peer(socket);
  if (peer.storage.ss_family == AF_UNIX) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    const bool is_known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0;
    return is_known ? std::optional{credentials.uid} : std::nullopt;
  }
  const std::string from = fmt::format(":{:04X}", peer.port());
  const std::string to = fmt::format(":{:04X}", SocketAddress::of_own_end(socket).port());
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table{path};
    for (std::string line; std::getline(table, line);) {
      std::array<std::string, 7> columns;  // slot, own end, other end, state and three counters
      std::istringstream fields{line};
      for (std::string& column : columns) {
        fields >> column;
      }
      uid_t user = 0;
      if (columns[1].ends_with(from) && columns[2].ends_with(to) && columns[3] == "01" &&
          fields >> user) {
        return user;
      }
    }
  }
  return std::nullopt;
}

}  // namespace unknot::tool
