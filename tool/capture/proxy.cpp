#include "capture/proxy.hpp"

#include <exception>

#include <fmt/core.h>

#include "capture/conversation.hpp"

namespace unknot::tool {
namespace {

constexpr std::uint32_t cancel_code = 80'877'102;
constexpr std::uint32_t tls_code = 80'877'103;
constexpr std::uint32_t gss_code = 80'877'104;
constexpr std::size_t max_startup_bytes = 10'000;
constexpr std::size_t max_clients = 1000;

std::uint32_t code_of(std::string_view packet) {
  return Fields{packet.substr(4)}.number(4);
}

/// Empty if the client leaves first, as a port check does.
std::string read_startup_packet(const FileDescriptor& client) {
  while (true) {
    std::string packet = receive_exactly(client, 4);
    if (packet.empty()) {
      return packet;
    }
    const std::size_t length = Fields{packet}.number(4);
    if (length < 8 || length > max_startup_bytes) {
      throw ProtocolError{"this is not PostgreSQL's protocol, or it is encrypted"};
    }
    packet += receive_exactly(client, length - 4);
    if (code_of(packet) != tls_code && code_of(packet) != gss_code) {
      return packet;
    }
    send_all(client, "N");
  }
}

StartupParameters parameters_in(std::string_view packet) {
  StartupParameters parameters;
  Fields fields{packet.substr(8)};
  for (std::string_view name = fields.text(); !name.empty(); name = fields.text()) {
    parameters[std::string{name}] = fields.text();
  }
  return parameters;
}

std::string fatal_message(std::string_view text) {
  const std::string body =
      fmt::format("SFATAL{0}C08P01{0}Munknot record: {1:.200}{0}{0}", '\0', text);
  const std::size_t length = body.size() + 4;
  return std::string{'E', '\0', '\0', static_cast<char>(length >> 8U), static_cast<char>(length)} +
         body;
}

/// One thread for each direction, so that neither waits for the other however much is in flight.
void relay(const FileDescriptor& client, const FileDescriptor& server, WireListener* listener) {
  std::mutex mutex;
  Conversation conversation;
  std::exception_ptr client_error;
  const auto pump = [](const FileDescriptor& from, const FileDescriptor& to, const auto& inspect) {
    std::exception_ptr error;
    try {
      for (std::string bytes = from.read_some(); !bytes.empty(); bytes = from.read_some()) {
        inspect(bytes);
        if (!send_all(to, bytes)) {
          break;
        }
      }
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    return error;
  };

  std::thread upstream{[&] {
    client_error = pump(client, server, [&](std::string_view bytes) {
      const std::scoped_lock lock{mutex};
      conversation.from_client(bytes);
      if (listener != nullptr) {
        listener->asking();
      }
    });
    shutdown(server.get(), client_error ? SHUT_RDWR : SHUT_WR);
  }};
  const std::exception_ptr server_error = pump(server, client, [&](std::string_view bytes) {
    const std::scoped_lock lock{mutex};
    for (Exchange& exchange : conversation.from_server(bytes)) {
      if (listener != nullptr) {
        listener->answered(conversation.backend_pid(), std::move(exchange));
      }
    }
  });
  shutdown(client.get(), SHUT_RD);
  shutdown(server.get(), SHUT_RDWR);
  upstream.join();
  if (client_error || server_error) {
    std::rethrow_exception(client_error ? client_error : server_error);
  }
}

}  // namespace

WireProxy::WireProxy(WireProxyOptions options)
    : options_(std::move(options)),
      listener_(listen_at(options_.listen)),
      acceptor_([this] { accept_clients(); }) {}

WireProxy::~WireProxy() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  {
    const std::scoped_lock lock{mutex_};
    is_stopping_ = true;
    for (const Link& link : links_) {
      shutdown(link.client.get(), SHUT_RDWR);
      shutdown(link.server.get(), SHUT_RDWR);
    }
  }
  links_.clear();
}

void WireProxy::accept_clients() {
  for (FileDescriptor client; (client = accept_from(listener_)).get() >= 0;) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(links_, [](const Link& link) { return link.is_over; });
    if (links_.size() == max_clients) {
      send_all(client, fatal_message("too many connections"));
      client.close();
      continue;
    }
    Link& link = links_.emplace_back();
    link.client = std::move(client);
    link.thread = std::jthread{[this, &link] { serve(link); }};
  }
}

void WireProxy::serve(Link& link) {
  try {
    connect_and_relay(link);
  } catch (const std::exception& error) {
    send_all(link.client, fatal_message(error.what()));
    options_.on_error(error.what());
  }
  const std::scoped_lock lock{mutex_};
  link.client.close();
  link.server.close();
  link.is_over = true;
}

void WireProxy::connect_and_relay(Link& link) {
  const std::string packet = read_startup_packet(link.client);
  if (packet.empty()) {
    return;
  }
  std::unique_ptr<WireListener> listener;
  if (code_of(packet) != cancel_code) {
    const auto user = options_.admitted.empty() ? std::nullopt : peer_user(link.client.get());
    if (!options_.admitted.empty() && (!user || !options_.admitted.contains(*user))) {
      throw ProtocolError{"only the user who started it may connect"};
    }
    listener = options_.on_connect(parameters_in(packet));
  }
  {
    FileDescriptor server = connect_to(options_.server);
    const std::scoped_lock lock{mutex_};
    if (is_stopping_) {
      return;
    }
    link.server = std::move(server);
  }
  send_all(link.server, packet);
  relay(link.client, link.server, listener.get());
}

}  // namespace unknot::tool
