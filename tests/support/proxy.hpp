// Stands between clients and a private server, on a private socket, to count, delay or cut their
// requests. A request is everything up to a Sync, so it is one round trip.
#pragma once

#include <chrono>
#include <filesystem>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/private_server.hpp"
#include "system/file_descriptor.hpp"

namespace unknot::test {

enum class Fault {
  cut_before,      ///< the server never gets the request, and both sides see the connection close
  cut_after,       ///< the server runs the request, and the client never gets the answer
  strand,          ///< like cut_before, but the server is not told
  strand_running,  ///< like strand, but the server gets the request
  swallow,         ///< the request vanishes, and nobody is told
  cut_and_stay_down,  ///< like cut_after, and new connections are refused from then on
};

class Proxy {
 public:
  using Request = std::vector<std::string>;  ///< the SQL that it executes

  explicit Proxy(const tool::PrivateServer& server, std::chrono::microseconds delay = {});
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  /// `direct`, rerouted through the proxy.
  [[nodiscard]] std::string conninfo(const std::string& direct) const;

  /// Strikes once, at the next request that executes SQL containing `text`.
  void inject(Fault fault, std::string text);
  [[nodiscard]] bool has_struck();
  /// Those since the last call. A proxy with a delay keeps none.
  std::vector<Request> take_requests();

 private:
  struct Link;
  struct Trap {
    Fault fault;
    std::string text;
  };

  void accept_clients();
  void relay_requests(Link& link);
  bool relay(Link& link, const Request& request, const std::string& bytes);
  std::optional<Fault> note(const Request& request);

  std::filesystem::path server_socket_;
  std::filesystem::path directory_;
  std::chrono::microseconds delay_;
  tool::FileDescriptor listener_;
  std::list<Link> links_;
  std::thread acceptor_;

  std::mutex mutex_;
  std::optional<Trap> trap_;
  std::vector<Request> requests_;
};

}  // namespace unknot::test
