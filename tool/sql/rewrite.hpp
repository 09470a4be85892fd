// Changes to one statement that alter how it locks. Each is empty where the statement does not have
// the form for it. They are proposals: only running them shows that they are right.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::tool {

using Rewrite = std::optional<std::string>;

/// FOR NO KEY UPDATE in place of each FOR UPDATE.
Rewrite with_no_key_update(std::string_view sql);

/// A locking SELECT with OF and those of its tables that are among `tables`, by their bare names.
Rewrite locking_only(std::string_view sql, const std::set<std::string>& tables);

/// An upsert without the assignments that copy these columns from EXCLUDED.
Rewrite without_assigning(std::string_view sql, const std::set<std::string>& columns);

Rewrite refreshing_concurrently(std::string_view sql);

/// An UPDATE or DELETE of one table whose rows a subquery picks, in the order of `key`. `locking`
/// is such as "FOR UPDATE SKIP LOCKED".
Rewrite with_locking_subquery(std::string_view sql, const std::vector<std::string>& key,
                              std::string_view locking);

/// A SELECT that locks the rows which a MERGE, or an UPDATE or DELETE with a join, will change.
Rewrite locking_query_for(std::string_view sql, const std::vector<std::string>& key,
                          std::string_view locking);

/// An INSERT with its VALUES sorted. `ranks` has a number for each row.
Rewrite with_rows_sorted(std::string_view sql, const std::vector<std::int64_t>& ranks);

/// An INSERT ... SELECT sorted by `key`. `columns` are the table's, for when it names none.
Rewrite with_source_sorted(std::string_view sql, const std::vector<std::string>& key,
                           std::vector<std::string> columns);

/// An UPDATE that gives these columns these expressions, and leaves alone those that have none.
Rewrite with_assignments(std::string_view sql,
                         const std::map<std::string, std::string>& expressions);

/// An UPDATE or a DELETE that also requires this.
Rewrite with_condition(std::string_view sql, std::string_view condition);

/// A SELECT with this locking clause, in place of any that it has.
Rewrite with_locking(std::string_view sql, std::string_view locking);

/// A SELECT that locks the rows which an UPDATE of one table will change.
Rewrite locking_query_of_update(std::string_view sql);

}  // namespace unknot::tool
