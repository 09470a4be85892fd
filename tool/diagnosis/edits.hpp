// The edits that remedies are made of. Each function gives the attempts that the evidence allows,
// the likeliest first, which may be none.
#pragma once

#include <functional>
#include <vector>

#include "diagnosis/evidence.hpp"
#include "model/advice.hpp"
#include "sql/rewrite.hpp"

namespace unknot::tool {

using Attempts = std::vector<std::vector<Edit>>;

/// The arguments of an advisory lock's function, in brackets.
std::string advisory_arguments(const LockTarget& target);

/// One party takes the lock that it waits for before the one that it holds.
Attempts one_takes_its_lock_first(const Evidence& evidence);
/// One party runs the statement that waits before the one whose lock it holds.
Attempts one_swaps_its_statements(const Evidence& evidence);
/// Each party that upgrades takes the stronger lock before the weaker.
Attempts all_take_the_stronger_first(const Evidence& evidence);
/// Each party that upgrades a session's advisory lock frees the shared one first.
Attempts all_free_the_shared_lock(const Evidence& evidence);
/// Each party first locks all its rows of the table, in key order.
Attempts all_lock_their_rows_first(const Evidence& evidence);
/// Each party's bulk statement locks its rows in key order.
Attempts all_order_their_statement(const Evidence& evidence);
/// Each party's INSERT has its rows in key order.
Attempts all_sort_their_rows(const Evidence& evidence);
/// Each party begins with the same exclusive lock.
Attempts all_take_turns(const Evidence& evidence);

/// Replaces each statement of the cycle for which `rewrite` gives something.
Attempts with_statements_changed(const Evidence& evidence,
                                 const std::function<Rewrite(const LockUse&)>& rewrite);

}  // namespace unknot::tool
