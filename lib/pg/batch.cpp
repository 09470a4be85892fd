#include <unknot/batch.hpp>

#include "values/bounds.hpp"

namespace unknot {

Batch& Batch::add_bound(detail::Statement statement) {
  // libpq holds a whole batch's replies in memory.
  detail::require_count("the number of statements in a batch", size() + 1, 1, max_size,
                        statement.where);
  statements_.push_back(std::move(statement));
  return *this;
}

}  // namespace unknot
