// Tests show few of the inputs that code will meet. This works out others that it plainly admits.
#pragma once

#include <deque>

#include "predict/key_order.hpp"

namespace unknot::tool {

/// Ranked copies of these, each with a `variation` that makes a difference.
std::deque<Specimen> variations_of(const std::vector<const Specimen*>& surveyed,
                                   const KeyOrders& orders);

}  // namespace unknot::tool
