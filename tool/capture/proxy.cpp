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
/// Returns the SQLSTATE with which the server refused the login, if it did.
std::string relay(ClientLink& client, const FileDescriptor& server, WireListener* listener) {
  std::mutex mutex;
  Conversation conversation;
  std::exception_ptr client_error;
  const auto catch_up = [&] {
    const std::scoped_lock lock{mutex};
    if (listener != nullptr) {
      listener->catch_up();
    }
  };
  const auto pump = [&](auto& from, const auto& pass_on) {
    std::exception_ptr error;
    try {
      for (std::string bytes = from.read_some(); !bytes.empty(); bytes = from.read_some()) {
        if (!pass_on(bytes)) {
          break;
        }
      }
      catch_up();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    return error;
  };
  const auto hear_client = [&](std::string_view bytes) {
    const std::scoped_lock lock{mutex};
    conversation.from_client(bytes);
    if (listener != nullptr) {
      listener->catch_up();
      listener->asking();
    }
  };
  const auto hear_server = [&](std::string_view bytes) {
    const std::scoped_lock lock{mutex};
    for (Exchange& exchange : conversation.from_server(bytes)) {
      if (listener != nullptr) {
        listener->answered(conversation.backend_pid(), std::move(exchange));
      }
    }
  };

  std::thread upstream{[&] {
    client_error = pump(client, [&](std::string_view bytes) {
      hear_client(bytes);
      return send_all(server, bytes);
    });
    shutdown(server.get(), client_error ? SHUT_RDWR : SHUT_WR);
  }};
  const std::exception_ptr server_error = pump(server, [&](std::string_view bytes) {
    hear_server(bytes);
    const bool was_sent = client.send(bytes);
    catch_up();
    return was_sent;
  });
  shutdown(client.socket().get(), SHUT_RD);
  shutdown(server.get(), SHUT_RDWR);
  upstream.join();
  if (client_error || server_error) {
    std::rethrow_exception(client_error ? client_error : server_error);
  }
  return conversation.login_error();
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
  ClientLink client{link.client};
  try {
    connect_and_relay(link, client);
  } catch (const std::exception& error) {
    client.send(fatal_message(error.what()));
    options_.on_error(error.what());
  }
  const std::scoped_lock lock{mutex_};
  link.client.close();
  link.server.close();
  link.is_over = true;
}

/// Empty if the client leaves first, as a port check does.
std::string WireProxy::read_startup_packet(ClientLink& client) const {
  for (bool has_asked_for_tls = false;;) {
    std::string packet = client.read_exactly(4);
    if (packet.empty()) {
      using Kind = FailedLogin::Kind;
      if (has_asked_for_tls) {
        options_.on_failed_login(
            {options_.tls != nullptr ? Kind::distrusted_certificate : Kind::wanted_tls});
      }
      return packet;
    }
    const std::size_t length = Fields{packet}.number(4);
    if (length < 8 || length > max_startup_bytes) {
      throw ProtocolError{"this is not PostgreSQL's protocol, or it is encrypted from the start"};
    }
    packet += client.read_exactly(length - 4);
    const std::uint32_t code = code_of(packet);
    if (code != tls_code && code != gss_code) {
      return packet;
    }
    const bool encrypts = code == tls_code && options_.tls != nullptr && !has_asked_for_tls;
    has_asked_for_tls = has_asked_for_tls || code == tls_code;
    client.send(encrypts ? "S" : "N");
    if (encrypts) {
      client.start_tls(*options_.tls);
    }
  }
}

void WireProxy::connect_and_relay(Link& link, ClientLink& client) {
  const std::string packet = read_startup_packet(client);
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
  const std::string refusal = relay(client, link.server, listener.get());
  if (!refusal.empty() && code_of(packet) != cancel_code) {
    options_.on_failed_login({FailedLogin::Kind::refused, parameters_in(packet), refusal});
  }
}

}  // namespace unknot::tool
