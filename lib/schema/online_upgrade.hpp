#pragma once

#include <source_location>

#include <unknot/pool.hpp>

#include "schema/additions.hpp"

namespace unknot::detail {

/// Serialises every transaction that changes the schema. The two integers spell "unkn" and "ot".
inline constexpr std::string_view migration_lock_sql =
    "SELECT pg_catalog.pg_advisory_xact_lock(1970170734, 28532)";

/// Applies an addition, or what an interrupted run left of it, while its table stays in use.
void upgrade_online(Pool& pool, const Addition& addition, std::source_location where);

}  // namespace unknot::detail
