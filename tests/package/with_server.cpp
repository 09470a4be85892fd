// with_server COMMAND...: runs the command with the PG* variables pointing at a private server.
#include "server/private_server.hpp"

int main(int argc, char** argv) {
  using namespace unknot::tool;
  ignore_connection_environment();
  const PrivateServer server;
  return Process{{.command = {argv + 1, argv + argc},
                  .environment = {{"PGHOST", server.directory()},
                                  {"PGUSER", "postgres"},
                                  {"PGDATABASE", "postgres"}}}}
      .wait();
}
