#include "cli/suite_flags.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/core.h>

#include <unknot/connection.hpp>

#include "report/terminal.hpp"
#include "server/conninfo.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t longest_server_name = 63;
constexpr std::size_t most_hints = 10;

/// As one word for a shell.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return text;
  }
  std::string quoted = "'";
  for (const char byte : text) {
    quoted += byte == '\'' ? R"('\'')" : std::string{byte};
  }
  return quoted + '\'';
}

void require_names(std::string_view flag, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (name.empty() || name.size() > longest_server_name) {
      throw UsageError{{.message = fmt::format("{} takes a name of 1 to 63 bytes", flag)}};
    }
  }
}

std::string silence_in_words(std::chrono::seconds waited, const SocketAddress& proxy) {
  return fmt::format(
      "nobody has connected in {} s. Unless the tests are still starting, they probably name their "
      "server in their own configuration, and do not use port {}. Give --listen the port that they "
      "name, or set the variable that they read, as in --env 'DB_URL={{url}}'.",
      waited.count(), proxy.port());
}

}  // namespace

std::vector<Flag> SuiteFlags::flags() {
  return {{"--role", &roles_, "Give the private server this role, with any password; repeatable",
           "NAME"},
          {"--database", &databases_, "Give the private server this database; repeatable", "NAME"},
          {"--locale", &locale_, "The private server's locale (default en_US.UTF-8)", "NAME"},
          {"--tls", &tls_, "Offer TLS, for an application that has sslmode=require"},
          {"--env", &set_, "Set a variable. {url} {host} {port} {user} {database} are filled in",
           "NAME=VALUE"},
          {"--unset", &unset_, "Keep a variable, such as DATABASE_URL, from the command", "NAME"}};
}

void SuiteFlags::settle(const CommonFlags& common) {
  is_private_ = !common.dbname;
  if (!is_private_ && (!roles_.empty() || !databases_.empty() || locale_)) {
    throw UsageError{{.message = "--role, --database and --locale are for the private server",
                      .hint = "Leave out -d, or make them on your own server."}};
  }
  require_names("--role", roles_);
  require_names("--database", databases_);
  variables_ = {set_, unset_};
}

std::string SuiteFlags::furnish(const std::string& server) const {
  if (roles_.empty() && databases_.empty()) {
    return server;
  }
  Connection connection{server};
  // Suites make databases and extensions, and switch triggers off.
  for (const std::string& role : roles_) {
    if (connection.exec("SELECT FROM pg_roles WHERE rolname::text = $1", role).empty()) {
      connection.exec("CREATE ROLE " + detail::quote_identifier(role) + " LOGIN SUPERUSER");
    }
  }
  const std::string user = roles_.empty() ? "postgres" : roles_.front();
  for (const std::string& database : databases_) {
    if (connection.exec("SELECT FROM pg_database WHERE datname::text = $1", database).empty()) {
      connection.exec(fmt::format("CREATE DATABASE {} OWNER {}", detail::quote_identifier(database),
                                  detail::quote_identifier(user)));
    }
  }
  return with_settings(
      server, {{"user", user}, {"dbname", databases_.empty() ? "postgres" : databases_.front()}});
}

void SuiteFlags::fill_in(CaptureOptions& options) {
  options.variables = variables_;
  options.offers_tls = tls_;
  options.on_failed_login = [this](const FailedLogin& failure) { say_once(hint_for(failure)); };
  options.on_silence = [this](std::chrono::seconds waited, const SocketAddress& proxy) {
    say_once(silence_in_words(waited, proxy));
  };
}

std::string SuiteFlags::hint_for(const FailedLogin& failure) const {
  if (failure.kind == FailedLogin::Kind::wanted_tls) {
    return "a client asked for TLS, and left when it got none. Add --tls.";
  }
  if (failure.kind == FailedLogin::Kind::distrusted_certificate) {
    return "a client left during the TLS handshake. Have it trust the certificate in "
           "$PGSSLROOTCERT, or not verify it.";
  }
  StartupParameters parameters = failure.parameters;
  const std::string user = shell_word(parameters["user"]);
  const std::string database =
      parameters["database"].empty() ? user : shell_word(parameters["database"]);
  if (failure.sqlstate == "3D000") {
    return fmt::format("a login failed, as there is no database {}. Unless the tests make it, {}.",
                       database, is_private_ ? "add --database " + database : "create it");
  }
  if (failure.sqlstate.starts_with("28")) {
    return is_private_ ? fmt::format("a login as {0} failed. Add --role {0}.", user)
                       : fmt::format(
                             "the server that -d names refused a login as {0}. Without -d, "
                             "--role {0} admits it.",
                             user);
  }
  return "";
}

void SuiteFlags::say_once(const std::string& text) {
  const std::scoped_lock lock{mutex_};
  if (!text.empty() && said_.size() < most_hints && said_.insert(text).second) {
    std::cerr << "unknot: " + printable(on_one_line(text)) + '\n';
  }
}

}  // namespace unknot::tool
