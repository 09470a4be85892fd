#include "capture/capture.hpp"

#include <csignal>
#include <iostream>

#include <fmt/core.h>
#include <libpq-fe.h>
#include <unistd.h>

#include "pg/connect.hpp"
#include "server/conninfo.hpp"
#include "system/process.hpp"
#include "system/signal_queue.hpp"

namespace unknot::tool {
namespace {

// Its standard input closes if this program is killed. Otherwise it is itself killed first.
constexpr std::string_view guard_command_script = R"(
  end_tree() {
    kill -STOP "$1"
    for child in $(grep -ls "^PPid:[[:space:]]*$1$" /proc/[0-9]*/status | cut -d / -f 3); do
      end_tree "$child"
    done
    kill -KILL "$1"
  }
  exec > /dev/null 2>&1
  read -r _ || end_tree "$1"
)";

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = std::isalnum(code) != 0 || byte == '_' || byte == '-' || byte == '.';
    encoded += is_plain ? std::string{byte} : fmt::format("%{:02X}", code);
  }
  return encoded;
}

struct Login {
  std::string user;
  std::string password;
  std::string database;
  std::string options;

  [[nodiscard]] std::string url(const SocketAddress& proxy, bool with_password) const {
    const std::string host = proxy.host();
    return fmt::format("postgresql://{}{}@{}:{}/{}", percent_encoded(user),
                       with_password && !password.empty() ? ':' + percent_encoded(password) : "",
                       host.find(':') == std::string::npos ? host : '[' + host + ']', proxy.port(),
                       percent_encoded(database));
  }
};

ProcessOptions application(const CaptureOptions& options, const Login& login,
                           const SocketAddress& proxy) {
  ProcessOptions process{
      .command = options.command,
      .environment = {{"DATABASE_URL", login.url(proxy, true) + options.url_query},
                      {"PGHOST", proxy.host()},
                      {"PGPORT", std::to_string(proxy.port())},
                      {"PGUSER", login.user},
                      {"PGDATABASE", login.database},
                      {"PGSSLMODE", "disable"}},
      .unset = {"PGHOSTADDR", "PGSERVICE", "PGCHANNELBINDING", "PGSSLNEGOTIATION"},
      .output = options.command_output};
  for (const auto& [name, value] :
       {std::pair{"PGPASSWORD", login.password}, {"PGOPTIONS", login.options}}) {
    if (!value.empty()) {
      process.environment[name] = value;
    }
  }
  return process;
}

int run_to_its_end(const ProcessOptions& options) {
  const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};
  Process child{options};
  const Pipe lifeline;
  const Process guardian{{.command = {"/bin/sh", "-c", std::string{guard_command_script},
                                      "unknot-record", std::to_string(child.pid())},
                          .input = lifeline.reader.get(),
                          .own_session = true}};
  while (true) {
    if (const auto status = child.wait_for(std::chrono::milliseconds{0})) {
      return *status;
    }
    if (const auto event = signals.next(); event.number != SIGCHLD && !event.from_terminal) {
      child.signal(event.number);
    }
  }
}

}  // namespace

std::string unencrypted(const std::string& conninfo) {
  const std::string mode = setting_in_effect(conninfo, "sslmode");
  if (mode == "require" || mode.starts_with("verify")) {
    throw UsageError{
        {.message = "the proxy cannot read an encrypted connection, and sslmode is " + mode,
         .hint = "Use a development server that accepts sslmode=disable."}};
  }
  return with_settings(conninfo, {{"sslmode", "disable"}, {"gssencmode", "disable"}});
}

int capture(Recorder& recorder, const CaptureOptions& options) {
  WireProxyOptions wiring{
      .listen = options.listen,
      .server = {},
      .admitted = {},
      .on_connect =
          [&](const StartupParameters& parameters) { return recorder.listen_to(parameters); },
      .on_error =
          [&](const std::string& why) { recorder.note_gap({Gap::Kind::connection_ended, why}); }};
  pg::OwnedConnection model = pg::connect(options.conninfo, {});
  const Login login{PQuser(model.get()), PQpass(model.get()), PQdb(model.get()),
                    PQoptions(model.get())};
  wiring.server = SocketAddress::of_peer(PQsocket(model.get()));
  // Over a Unix socket the server takes every client for this program's user.
  if (wiring.server.storage.ss_family == AF_UNIX && options.listen.is_loopback()) {
    wiring.admitted = {0, geteuid(), peer_user(PQsocket(model.get())).value_or(0)};
  }
  model.reset();

  const WireProxy proxy{wiring};
  if (!options.command.empty()) {
    try {
      return run_to_its_end(application(options, login, proxy.address()));
    } catch (const LaunchError& error) {
      throw UsageError{{.message = error.what(), .hint = "Check the command after --."}};
    }
  }
  const SignalQueue signals{SIGINT, SIGTERM};
  std::cerr << "Recording at " << login.url(proxy.address(), false) << " until Ctrl-C.\n";
  static_cast<void>(signals.next());
  return 0;
}

}  // namespace unknot::tool
