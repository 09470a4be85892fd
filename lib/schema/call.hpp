#pragma once

#include "access.hpp"
#include "schema/missing.hpp"
#include "transaction/state.hpp"

namespace unknot::detail {

/// Runs a statement on unknot's own tables or functions, with their errors explained.
template <class... Values>
Result call_schema(Transaction& tx, Sql sql, const Values&... values) {
  return Access::state(tx).run_one(detail::bind(sql, values...), explain_function_error);
}

}  // namespace unknot::detail
