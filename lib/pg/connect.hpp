// Opens a libpq connection with unknot's defaults, keeping the password out of every message.
#pragma once

#include <memory>
#include <source_location>
#include <string>

struct pg_conn;

namespace unknot::pg {

using OwnedConnection = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

/// Instead of closing the connection, this handle takes it out of pipeline mode.
OwnedConnection borrow_connection(pg_conn* connection);

/// Throws UsageError if the string cannot be what its author meant.
void validate_conninfo(const std::string& conninfo, std::source_location where);

/// Blocks for up to connect_timeout per host, and throws ConnectionFailed.
OwnedConnection connect(const std::string& conninfo, std::source_location where);

}  // namespace unknot::pg
