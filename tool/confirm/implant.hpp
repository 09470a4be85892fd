// Gives a candidate's guests their own rows, as they were when they began, at the host's moment.
#pragma once

#include <unknot/connection.hpp>

#include "analysis/candidate.hpp"

namespace unknot::tool {

/// Who has the say over a row that several parties use.
enum class Sharing {
  host,
  /// The party that locks it first. The other only waits for it, so it need not suit that one.
  holder,
};

/// The SQL for it, which is empty if all is in place. The stage must be at the host's moment.
std::string implant_sql(const Candidate& candidate, Sharing sharing, const Catalog& catalog,
                        Connection& control);

/// The table that a party's own stands for on the stage. Null if that has none like it.
const Relation* counterpart(const Relation& table, const Binding& binding, const Catalog& catalog);

/// The row under the binding, in that table.
RowImage bound_row(const RowImage& row, const Binding& binding, const Relation& table);

}  // namespace unknot::tool
