// Keeps unknot's experiments inside their scratch database. A copy of a database still has its
// foreign servers, its dblink and its functions that run COPY ... PROGRAM, and they still lead to
// the real thing. Code in an untrusted language, such as C or plpython3u, is beyond this.
#pragma once

#include <string>
#include <string_view>

#include <unknot/connection.hpp>

#include "sql/ways_out.hpp"

namespace unknot::tool {

/// Makes each way out raise an error, those that later statements create included. That takes a
/// superuser. For another role it returns false if there is no way out now, and otherwise throws
/// UsageError.
bool seal_database(Connection& connection);

/// For a role that cannot seal: throws UsageError if `sql` might open a way out.
void require_no_way_out(const std::string& sql);

/// Whether a sealed way out raised this. Its message then completes "It was not replayed, because".
bool is_stopped_by_seal(const Error::Fields& error);

inline constexpr std::string_view copy_to_host_reason =
    "it reaches outside its database, through COPY with a program or a file";

}  // namespace unknot::tool
