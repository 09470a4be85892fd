#include "support/proxy.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include <sys/socket.h>
#include <sys/un.h>

#include "server/conninfo.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

using tool::FileDescriptor;

constexpr std::string_view socket_name = ".s.PGSQL.5432";

/// `attach` is bind or connect.
template <class Attach>
FileDescriptor open_socket(const std::string& path, Attach attach) {
  FileDescriptor opened{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (attach(opened.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return opened;
}

void send_all(const FileDescriptor& to, std::string_view bytes) {
  send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void hang_up(const FileDescriptor& socket) {
  shutdown(socket.get(), SHUT_RDWR);
}

/// Splits a client's bytes into protocol messages.
class MessageReader {
 public:
  explicit MessageReader(const FileDescriptor& socket) : socket_(socket) {}

  /// Empty at the end. Only the first message has no type byte.
  std::string next() {
    const std::size_t type_size = std::exchange(started_, true) ? 1 : 0;
    if (!fill(type_size + 4)) {
      return {};
    }
    std::size_t length = 0;
    for (const char byte : buffer_.substr(type_size, 4)) {
      length = (length * 256) + static_cast<unsigned char>(byte);
    }
    if (!fill(type_size + length)) {
      return {};
    }
    std::string message = buffer_.substr(0, type_size + length);
    buffer_.erase(0, message.size());
    return message;
  }

 private:
  bool fill(std::size_t size) {
    while (buffer_.size() < size) {
      const std::string more = socket_.read_some();
      if (more.empty()) {
        return false;
      }
      buffer_ += more;
    }
    return true;
  }

  const FileDescriptor& socket_;
  std::string buffer_;
  bool started_ = false;
};

/// The first two strings of a Parse or Bind message.
std::pair<std::string, std::string> leading_strings(const std::string& message) {
  const char* first = &message.at(5);
  return {first, first + std::string_view{first}.size() + 1};
}

}  // namespace

struct Proxy::Link {
  FileDescriptor client;
  FileDescriptor server;
  std::atomic<bool> drop_answer = false;
  std::thread upstream;
  std::thread downstream;
};

Proxy::Proxy(const tool::PrivateServer& server, std::chrono::microseconds delay)
    : server_socket_(server.directory() / socket_name),
      directory_(tool::make_private_directory(server.directory())),
      delay_(delay),
      listener_(open_socket(directory_ / socket_name, bind)) {
  if (listen(listener_.get(), SOMAXCONN) != 0) {
    tool::throw_errno("the proxy cannot listen");
  }
  acceptor_ = std::thread{[this] { accept_clients(); }};
}

Proxy::~Proxy() {
  hang_up(listener_);
  acceptor_.join();
  for (Link& link : links_) {
    hang_up(link.client);
    hang_up(link.server);
    link.upstream.join();
    link.downstream.join();
  }
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

std::string Proxy::conninfo(const std::string& direct) const {
  return tool::with_settings(direct, {{"host", directory_}});
}

void Proxy::inject(Fault fault, std::string text) {
  const std::scoped_lock lock{mutex_};
  trap_ = Trap{.fault = fault, .text = std::move(text)};
}

bool Proxy::has_struck() {
  const std::scoped_lock lock{mutex_};
  return !trap_;
}

std::vector<Proxy::Request> Proxy::take_requests() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(requests_, {});
}

void Proxy::accept_clients() {
  for (int client = 0; (client = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    Link& link = links_.emplace_back();
    link.client = FileDescriptor{client};
    link.server = open_socket(server_socket_, connect);
    link.upstream = std::thread{[this, &link] { relay_requests(link); }};
    link.downstream = std::thread{[&link] {
      for (std::string bytes; !(bytes = link.server.read_some()).empty() && !link.drop_answer;) {
        send_all(link.client, bytes);
      }
      hang_up(link.client);
    }};
  }
}

void Proxy::relay_requests(Link& link) {
  MessageReader reader{link.client};
  send_all(link.server, reader.next());

  std::map<std::string, std::string> prepared;
  Request request;
  std::string bytes;
  for (std::string message = reader.next(); !message.empty(); message = reader.next()) {
    bytes += message;
    const char type = message.front();
    if (type == 'P') {
      const auto [name, sql] = leading_strings(message);
      prepared[name] = sql;
    } else if (type == 'B') {
      request.push_back(prepared[leading_strings(message).second]);
    } else if (type == 'Q') {
      request.emplace_back(&message.at(5));
    }
    const bool complete = type == 'S' || type == 'Q';
    if (complete && !relay(link, std::exchange(request, {}), std::exchange(bytes, {}))) {
      return;
    }
  }
  hang_up(link.server);
}

bool Proxy::relay(Link& link, const Request& request, const std::string& bytes) {
  std::this_thread::sleep_for(delay_);
  const std::optional<Fault> fault = note(request);
  if (fault == Fault::cut_and_stay_down) {
    std::filesystem::remove(directory_ / socket_name);
  }
  link.drop_answer = fault == Fault::cut_after || fault == Fault::cut_and_stay_down;
  if (!fault || link.drop_answer) {
    send_all(link.server, bytes);
    return true;
  }
  if (fault == Fault::strand_running) {
    send_all(link.server, bytes);
  }
  if (fault != Fault::swallow) {
    hang_up(link.client);
  }
  if (fault == Fault::cut_before) {
    hang_up(link.server);
  }
  return false;
}

std::optional<Fault> Proxy::note(const Request& request) {
  const std::scoped_lock lock{mutex_};
  if (delay_.count() == 0) {
    requests_.push_back(request);
  }
  for (const std::string& sql : request) {
    if (trap_ && sql.find(trap_->text) != std::string::npos) {
      const Fault fault = trap_->fault;
      trap_.reset();
      return fault;
    }
  }
  return std::nullopt;
}

}  // namespace unknot::test
