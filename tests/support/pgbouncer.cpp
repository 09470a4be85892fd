#include "support/pgbouncer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "server/conninfo.hpp"
#include "support/database.hpp"

namespace unknot::test {

PgBouncer::PgBouncer(int server_connections, const std::string& mode) {
  const tool::PrivateServer& server = shared_server();
  const std::string configuration = directory_.write(
      "pgbouncer.ini",
      fmt::format("[databases]\n* = host={} user=postgres\n"
                  "[pgbouncer]\nunix_socket_dir = {}\nlisten_port = 5432\nauth_type = any\n"
                  "pool_mode = {}\ndefault_pool_size = {}\n",
                  server.directory().string(), directory_.path().string(), mode,
                  server_connections));
  if (const auto& account = server.account()) {
    if (chown(directory_.path().c_str(), account->uid, account->gid) != 0 ||
        chown(configuration.c_str(), account->uid, account->gid) != 0) {
      tool::throw_errno("cannot hand over PgBouncer's directory");
    }
  }
  const Running& running = running_.emplace(tool::ProcessOptions{
      .command = {"/usr/sbin/pgbouncer", configuration}, .user = server.account()});
  wait_until("PgBouncer is up", [&] { return bool{contains(running.errors(), "process up")}; });
}

std::string PgBouncer::conninfo(const std::string& direct) const {
  return tool::with_settings(direct, {{"host", directory_.path()}});
}

}  // namespace unknot::test
