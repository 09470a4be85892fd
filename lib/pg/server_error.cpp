#include "pg/server_error.hpp"

#include <string_view>
#include <utility>

#include <libpq-fe.h>

namespace unknot::pg {
namespace {

std::string field(const pg_result* report, int code) {
  const char* value = PQresultErrorField(report, code);
  return value != nullptr ? value : "";
}

std::string trimmed(std::string_view text) {
  return std::string{text.substr(0, text.find_last_not_of(" \n") + 1)};
}

}  // namespace

std::string last_message(const pg_conn* connection) {
  return trimmed(PQerrorMessage(connection));
}

Error::Fields error_fields(const pg_result* report, std::source_location where) {
  const std::string message = field(report, PG_DIAG_MESSAGE_PRIMARY);
  return {.message = message.empty() ? trimmed(PQresultErrorMessage(report)) : message,
          .sqlstate = field(report, PG_DIAG_SQLSTATE),
          .detail = field(report, PG_DIAG_MESSAGE_DETAIL),
          .hint = field(report, PG_DIAG_MESSAGE_HINT),
          .context = field(report, PG_DIAG_CONTEXT),
          .constraint = field(report, PG_DIAG_CONSTRAINT_NAME),
          .where = where};
}

bool ends_connection(const pg_result* report) {
  // PgBouncer sends only the localised severity, in English. libpq's own reports have no code.
  const std::string portable = field(report, PG_DIAG_SEVERITY_NONLOCALIZED);
  const std::string severity = portable.empty() ? field(report, PG_DIAG_SEVERITY) : portable;
  return severity == "FATAL" || severity == "PANIC" || field(report, PG_DIAG_SQLSTATE).empty();
}

bool warns_of_unreplicated_commit(const pg_result* report) {
  return field(report, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN";
}

void throw_server_error(const pg_result* report, std::source_location where) {
  Error::Fields fields = error_fields(report, where);
  if (ends_connection(report)) {
    throw ConnectionLost{std::move(fields)};
  }
  if (fields.sqlstate == "40P01") {
    throw Deadlock{std::move(fields)};
  }
  if (fields.sqlstate == "40001") {
    throw SerializationFailure{std::move(fields)};
  }
  if (fields.sqlstate == "55P03") {
    // NOWAIT shares the code, but only a timeout is raised from the server's interrupt handler.
    if (field(report, PG_DIAG_SOURCE_FUNCTION) == "ProcessInterrupts") {
      throw LockTimeout{std::move(fields)};
    }
    throw LockNotAvailable{std::move(fields)};
  }
  throw Error{std::move(fields)};
}

void throw_interruption(bool is_stopped, std::string_view when, Error::Fields fields) {
  fields.message = is_stopped ? "the call was cancelled " : "the deadline passed ";
  fields.message += when;
  if (is_stopped) {
    throw Cancelled{std::move(fields)};
  }
  throw DeadlineExceeded{std::move(fields)};
}

}  // namespace unknot::pg
