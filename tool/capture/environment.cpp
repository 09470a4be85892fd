#include "capture/environment.hpp"

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "system/percent.hpp"

namespace unknot::tool {
namespace {

/// Other braces stay, as in a value that is JSON.
std::string filled_in(std::string text, const std::map<std::string, std::string>& blanks) {
  for (std::size_t at = text.find('{'); at != std::string::npos; at = text.find('{', at)) {
    const auto blank = blanks.find(text.substr(at, text.find('}', at) + 1 - at));
    if (blank != blanks.end()) {
      text.replace(at, blank->first.size(), blank->second);
    }
    at += blank != blanks.end() ? blank->second.size() : 1;
  }
  return text;
}

}  // namespace

std::string Login::url(const SocketAddress& proxy, bool with_password) const {
  const std::string host = proxy.host();
  return fmt::format("postgresql://{}{}@{}:{}/{}", percent_encoded(user),
                     with_password && !password.empty() ? ':' + percent_encoded(password) : "",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', proxy.port(),
                     percent_encoded(database));
}

VariableChoice::VariableChoice(const std::vector<std::string>& set,
                               const std::vector<std::string>& unset)
    : unset_(unset.begin(), unset.end()) {
  for (const std::string& assignment : set) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError{{.message = "--env takes NAME=VALUE",
                        .hint = "For example: --env 'TEST_DATABASE_URL={url}'"}};
    }
    set_[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  for (const std::string& name : unset) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw UsageError{{.message = "--unset takes the name of a variable",
                        .hint = "For example: --unset DATABASE_URL"}};
    }
  }
}

void VariableChoice::apply(const Login& login, const SocketAddress& proxy,
                           ProcessOptions& process) const {
  const std::string url = login.url(proxy, true) + login.query;
  const std::string port = std::to_string(proxy.port());
  std::map<std::string, std::string>& variables = process.environment;
  variables.insert({{"DATABASE_URL", url},
                    {"PGHOST", proxy.host()},
                    {"PGPORT", port},
                    {"PGUSER", login.user},
                    {"PGDATABASE", login.database},
                    {"PGSSLMODE", "disable"}});
  for (const auto& [name, value] :
       {std::pair{"PGPASSWORD", login.password}, {"PGOPTIONS", login.options}}) {
    if (!value.empty()) {
      variables[name] = value;
    }
  }
  process.unset = {"PGHOSTADDR", "PGSERVICE", "PGCHANNELBINDING", "PGSSLNEGOTIATION"};
  for (const std::string& name : unset_) {
    variables.erase(name);
    process.unset.insert(name);
  }
  const std::map<std::string, std::string> blanks{{"{url}", url},
                                                  {"{host}", proxy.host()},
                                                  {"{port}", port},
                                                  {"{user}", login.user},
                                                  {"{database}", login.database}};
  for (const auto& [name, value] : set_) {
    variables[name] = filled_in(value, blanks);
    process.unset.erase(name);
  }
}

}  // namespace unknot::tool
