// Stands a proxy before the server for as long as the application runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/environment.hpp"
#include "capture/preloads.hpp"
#include "capture/recorder.hpp"

namespace unknot::tool {

struct CaptureOptions {
  std::string conninfo;
  SocketAddress listen;
  /// If empty, it serves until SIGINT or SIGTERM.
  std::vector<std::string> command;
  /// For the command's standard output, or -1 to share this program's.
  int command_output;
  /// To end the command's DATABASE_URL with.
  std::string url_query{};
  const Preloads* preloads = nullptr;
  VariableChoice variables{};
  bool offers_tls = false;
  /// These are called on other threads.
  std::function<void(const FailedLogin&)> on_failed_login = [](const auto&...) {};
  /// The command has run for this long, and nobody has come to this address.
  std::function<void(std::chrono::seconds, const SocketAddress&)> on_silence = [](const auto&...) {
  };
};

/// `conninfo` without encryption, which the proxy could not read. Throws UsageError if it demands
/// it.
std::string unencrypted(const std::string& conninfo);

/// Returns the command's exit status.
int capture(Recorder& recorder, const CaptureOptions& options);

}  // namespace unknot::tool
