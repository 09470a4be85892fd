#include "capture/capture.hpp"

#include <csignal>
#include <iostream>

#include <fmt/core.h>
#include <libpq-fe.h>
#include <unistd.h>

#include "pg/connect.hpp"
#include "server/conninfo.hpp"
#include "system/cleanup.hpp"
#include "system/files.hpp"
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

constexpr std::chrono::seconds patience_for_first_client{5};

/// For the command to trust. It lasts as long as this object.
class CertificateFile {
 public:
  explicit CertificateFile(const TlsIdentity& identity)
      : cleanup_([this] { folder_ = make_private_directory(temporary_folder()); },
                 [this] { std::filesystem::remove_all(folder_); }) {
    write_file(path(), identity.certificate_pem() + inherited_by_node());
  }

  [[nodiscard]] std::string path() const { return folder_ / "certificate.pem"; }

 private:
  /// Node takes only one file of further certificates.
  static std::string inherited_by_node() {
    const char* file = std::getenv("NODE_EXTRA_CA_CERTS");
    return file != nullptr && access(file, R_OK) == 0 ? read_file(file) : "";
  }

  std::filesystem::path folder_;
  Cleanup cleanup_;
};

/// Calls `on_silence` unless it is stopped first.
std::jthread start_silence_timer(const std::function<void()>& on_silence) {
  return std::jthread{[on_silence](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, stop, patience_for_first_client,
                                           [] { return false; });
    if (!stop.stop_requested()) {
      on_silence();
    }
  }};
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
        {.message =
             "the proxy does not encrypt its connection to the server, and sslmode is " + mode,
         .hint = "Use a development server that accepts sslmode=disable. If it is the application "
                 "that needs TLS, add --tls."}};
  }
  return with_settings(conninfo, {{"sslmode", "disable"}, {"gssencmode", "disable"}});
}

int capture(Recorder& recorder, const CaptureOptions& options) {
  const std::optional<TlsIdentity> tls =
      options.offers_tls ? std::optional{TlsIdentity{}} : std::nullopt;
  std::atomic<bool> has_had_client = false;
  WireProxyOptions wiring{
      .listen = options.listen,
      .server = {},
      .admitted = {},
      .on_connect =
          [&](const StartupParameters& parameters) {
            has_had_client = true;
            return recorder.listen_to(parameters);
          },
      .on_error =
          [&](const std::string& why) { recorder.note_gap({Gap::Kind::connection_ended, why}); },
      .on_failed_login =
          [&](const FailedLogin& failure) {
            has_had_client = true;
            options.on_failed_login(failure);
          },
      .tls = tls ? &*tls : nullptr};
  pg::OwnedConnection model = pg::connect(options.conninfo, {});
  const Login login{PQuser(model.get()), PQpass(model.get()), PQdb(model.get()),
                    PQoptions(model.get()), options.url_query};
  wiring.server = SocketAddress::of_peer(PQsocket(model.get()));
  // Over a Unix socket the server takes every client for this program's user.
  if (wiring.server.storage.ss_family == AF_UNIX && options.listen.is_loopback()) {
    wiring.admitted = {0, geteuid(), peer_user(PQsocket(model.get())).value_or(0)};
  }
  model.reset();

  const WireProxy proxy{wiring};
  if (!options.command.empty()) {
    ProcessOptions process{.command = options.command, .output = options.command_output};
    std::optional<CertificateFile> certificate;
    if (tls) {
      const std::string path = certificate.emplace(*tls).path();
      process.environment.insert(
          {{"PGSSLROOTCERT", path}, {"NODE_EXTRA_CA_CERTS", path}, {"PGSSLMODE", "require"}});
    }
    options.variables.apply(login, proxy.address(), process);
    if (options.preloads != nullptr) {
      options.preloads->add_to(process);
    }
    const std::jthread timer = start_silence_timer([&] {
      if (!has_had_client) {
        options.on_silence(patience_for_first_client, proxy.address());
      }
    });
    try {
      return run_to_its_end(process);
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
