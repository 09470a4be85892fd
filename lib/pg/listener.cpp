#include "pg/listener.hpp"

#include <memory>

#include <libpq-fe.h>

#include "pg/server_error.hpp"

namespace unknot::pg {

Listener::Listener(const std::string& conninfo) : connection_(connect(conninfo, {})) {
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*context*/, const char* /*message*/) {}, nullptr);
}

bool Listener::ask(const char* sql, const std::string& parameter) {
  const char* value = parameter.c_str();
  const std::unique_ptr<PGresult, decltype(&PQclear)> reply{
      PQexecParams(connection_.get(), sql, 1, nullptr, &value, nullptr, nullptr, 0), &PQclear};
  if (PQntuples(reply.get()) != 1) {
    throw ConnectionLost{{.message = last_message(connection_.get())}};
  }
  return *PQgetvalue(reply.get(), 0, 0) == 't';
}

bool Listener::listen(const std::string& channel) {
  if (!ask("SELECT pg_catalog.pg_backend_pid()::text = $1",
           std::to_string(PQbackendPID(connection_.get())))) {
    return false;
  }
  PQclear(PQexec(connection_.get(), ("LISTEN " + channel).c_str()));
  return true;
}

std::vector<std::string> Listener::heard() {
  if (PQconsumeInput(connection_.get()) == 0) {
    throw ConnectionLost{{.message = last_message(connection_.get())}};
  }
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(connection_.get())) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

int Listener::socket() const {
  return PQsocket(connection_.get());
}

}  // namespace unknot::pg
