// A real PostgreSQL that lives in a temporary directory for as long as this object does. It has no
// TCP port, and its socket admits only the user who started it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "system/cleanup.hpp"
#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::tool {

struct ServerOptions {
  /// Off, commits are not flushed to disk: right for all but measurements.
  bool durable = false;
  /// Lines for postgresql.conf.
  std::map<std::string, std::string> settings{};
  /// Whether programs that run as account(), such as a pooler in a test, may connect too.
  bool admit_own_account = false;
  /// Whether whoever can reach the socket may log in as any role, as an application expects.
  bool admit_every_role = false;
  /// Such as de_DE.UTF-8. Empty for an ordinary one: American English, if the server can have it.
  std::string locale = "C";
};

class PrivateServer {
 public:
  explicit PrivateServer(const ServerOptions& options = {});

  /// For the superuser "postgres".
  [[nodiscard]] std::string conninfo() const;
  /// Holds the socket, the log and the data directory.
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::filesystem::path& binaries() const { return binaries_; }
  /// Whom the server runs as, if that is not the current user: PostgreSQL refuses to run as root.
  [[nodiscard]] const std::optional<User>& account() const { return account_; }

 private:
  void launch(const ServerOptions& options);
  void write_configuration(const ServerOptions& options) const;

  std::filesystem::path binaries_;
  std::optional<User> account_;
  std::filesystem::path directory_;
  Pipe lifeline_;
  Pipe report_;
  std::optional<Process> guardian_;
  Cleanup cleanup_;
};

/// Clears the PG* variables (but for PG_BINDIR), which could redirect a connection to a private
/// server. Call it before starting threads.
void ignore_connection_environment();

}  // namespace unknot::tool
