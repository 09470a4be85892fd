// Turns libpq's error reports into exceptions. It reads codes, never the translated text.
#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include <unknot/error.hpp>

struct pg_conn;
struct pg_result;

namespace unknot::pg {

/// A statement prepared earlier no longer fits the schema. Running it afresh settles the matter.
struct StalePreparation : Error {
  using Error::Error;
};

/// OutcomeUnknown where looking again cannot help: the primary shows a commit that its synchronous
/// standby may lack.
struct UnreplicatedCommit : OutcomeUnknown {
  using OutcomeUnknown::OutcomeUnknown;
};

std::string last_message(const pg_conn* connection);

Error::Fields error_fields(const pg_result* report, std::source_location where);

/// Whether the report means that the connection is over.
bool ends_connection(const pg_result* report);

/// Whether this is the warning that a commit stopped waiting for its synchronous standby.
bool warns_of_unreplicated_commit(const pg_result* report);

[[noreturn]] void throw_server_error(const pg_result* report, std::source_location where);

/// Throws Cancelled or DeadlineExceeded, with a message that ends in `when`.
[[noreturn]] void throw_interruption(bool is_stopped, std::string_view when, Error::Fields fields);

}  // namespace unknot::pg
