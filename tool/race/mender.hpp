// Makes one kind of fix to one request's statements.
#pragma once

#include "race/contest.hpp"

namespace unknot::tool {

/// `sign` is the request's own, if it has one, and `cause` may be its rival's. The changes are
/// added to `fix`. Empty if that kind does not apply.
std::optional<Racer> mend(const Catalog& catalog, const Contest& contest, std::size_t lane,
                          const Sign* sign, const Sign& cause, RaceFix& fix);

/// As a person would write it.
std::string sql_name_of(const Relation& table);

}  // namespace unknot::tool
