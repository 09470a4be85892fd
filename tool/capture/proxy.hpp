// Passes every byte between clients and a server unchanged, and tells a listener what was said. Its
// only words of its own are about encryption, and an error to a client that it cannot serve.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "capture/client_link.hpp"
#include "capture/exchange.hpp"
#include "system/sockets.hpp"

namespace unknot::tool {

using StartupParameters = std::map<std::string, std::string>;

/// Hears of one connection, from two threads. It is destroyed when the connection is over.
class WireListener {
 public:
  virtual ~WireListener() = default;
  /// Before the server gets a client's bytes.
  virtual void asking() = 0;
  /// Before the client learns that the server is ready again.
  virtual void answered(int backend_pid, Exchange exchange) = 0;
  /// After that, and before the server gets any more. For work that need not keep the client
  /// waiting.
  virtual void catch_up() {}
};

struct FailedLogin {
  enum class Kind { refused, wanted_tls, distrusted_certificate };

  Kind kind = Kind::refused;
  StartupParameters parameters{};
  std::string sqlstate{};  ///< if the server refused it
};

struct WireProxyOptions {
  SocketAddress listen;
  SocketAddress server;
  /// If not empty, the only local users who may connect.
  std::set<uid_t> admitted;
  /// Called before the server hears of the client.
  std::function<std::unique_ptr<WireListener>(const StartupParameters&)> on_connect;
  std::function<void(const std::string&)> on_error;
  std::function<void(const FailedLogin&)> on_failed_login = [](const FailedLogin&) {};
  /// Without it, a request for encryption is turned down.
  const TlsIdentity* tls = nullptr;
};

class WireProxy {
 public:
  explicit WireProxy(WireProxyOptions options);
  WireProxy(const WireProxy&) = delete;
  WireProxy& operator=(const WireProxy&) = delete;
  /// Cuts the connections that are left.
  ~WireProxy();

  [[nodiscard]] SocketAddress address() const { return SocketAddress::of_own_end(listener_.get()); }

 private:
  struct Link {
    FileDescriptor client;
    FileDescriptor server;
    bool is_over = false;
    std::jthread thread;
  };

  void accept_clients();
  void serve(Link& link);
  void connect_and_relay(Link& link, ClientLink& client);
  [[nodiscard]] std::string read_startup_packet(ClientLink& client) const;

  WireProxyOptions options_;
  FileDescriptor listener_;
  std::mutex mutex_;  // for the links and their descriptors
  std::list<Link> links_;
  bool is_stopping_ = false;
  std::thread acceptor_;
};

}  // namespace unknot::tool
