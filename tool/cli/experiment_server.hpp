// The server for a command that experiments: the one that -d names, or else a private one. The
// environment never chooses it.
#pragma once

#include <iostream>
#include <optional>
#include <string>

#include <unistd.h>

#include "cli/command.hpp"
#include "server/private_server.hpp"

namespace unknot::tool {

class ExperimentServer {
 public:
  explicit ExperimentServer(const CommonFlags& common, const ServerOptions& options = {}) {
    if (common.dbname) {
      conninfo_ = *common.dbname;
      return;
    }
    ignore_connection_environment();
    if (isatty(STDERR_FILENO) != 0) {
      std::cerr << "Starting a private PostgreSQL server...\n";
    }
    conninfo_ = private_.emplace(options).conninfo();
  }

  [[nodiscard]] const std::string& conninfo() const { return conninfo_; }

 private:
  std::optional<PrivateServer> private_;
  std::string conninfo_;
};

}  // namespace unknot::tool
