// The variables that lead the command to the proxy.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "system/process.hpp"
#include "system/sockets.hpp"

namespace unknot::tool {

struct Login {
  std::string user;
  std::string password;
  std::string database;
  std::string options;
  /// To end the URL with.
  std::string query{};

  [[nodiscard]] std::string url(const SocketAddress& proxy, bool with_password) const;
};

/// What the user wants other than the usual variables.
class VariableChoice {
 public:
  VariableChoice() = default;
  /// Each of `set` is NAME=VALUE, where {url}, {host}, {port}, {user} and {database} are filled in.
  /// Throws UsageError.
  VariableChoice(const std::vector<std::string>& set, const std::vector<std::string>& unset);

  /// Adds the usual variables to the process's, and then the user's choice.
  void apply(const Login& login, const SocketAddress& proxy, ProcessOptions& process) const;

 private:
  std::map<std::string, std::string> set_;
  std::set<std::string> unset_;
};

}  // namespace unknot::tool
