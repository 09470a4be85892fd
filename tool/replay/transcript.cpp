#include "replay/transcript.hpp"

#include <cstdio>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool {
namespace {

std::string rows_as_text(const pg_result* reply) {
  char* buffer = nullptr;
  std::size_t size = 0;
  FILE* stream = open_memstream(&buffer, &size);
  if (stream == nullptr) {
    throw_errno("cannot print a result");
  }
  std::string separator = "|";
  PQprintOpt layout{};
  layout.header = 1;
  layout.align = 1;
  layout.fieldSep = separator.data();
  PQprint(stream, reply, &layout);
  static_cast<void>(std::fclose(stream));
  const std::unique_ptr<char, decltype(&std::free)> owned{buffer, &std::free};
  return {buffer, size};
}

/// isolationtester meets the end of a connection while it asks for a result. Replay has looked
/// ahead and met it sooner, after which libpq also complains of the socket that it has closed.
std::string_view libpq_message(const pg_result* reply) {
  const std::string_view message = PQresultErrorMessage(reply);
  const std::size_t complaint = message.find("\ninvalid socket\n");
  return complaint == std::string_view::npos ? message : message.substr(0, complaint + 1);
}

}  // namespace

std::string reply_as_text(const pg_result* reply) {
  if (PQresultStatus(reply) == PGRES_TUPLES_OK) {
    return rows_as_text(reply);
  }
  if (PQresultStatus(reply) != PGRES_FATAL_ERROR) {
    return "";
  }
  const char* severity = PQresultErrorField(reply, PG_DIAG_SEVERITY);
  const char* headline = PQresultErrorField(reply, PG_DIAG_MESSAGE_PRIMARY);
  return severity != nullptr && headline != nullptr ? fmt::format("{}:  {}\n", severity, headline)
                                                    : fmt::format("{}\n", libpq_message(reply));
}

}  // namespace unknot::tool
