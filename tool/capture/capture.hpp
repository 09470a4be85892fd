// Stands a proxy before the server for as long as the application runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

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
};

/// `conninfo` without encryption, which the proxy could not read. Throws UsageError if it demands
/// it.
std::string unencrypted(const std::string& conninfo);

/// Returns the command's exit status.
int capture(Recorder& recorder, const CaptureOptions& options);

}  // namespace unknot::tool
