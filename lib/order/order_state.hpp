// What copies of one LockOrder share.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "order/declared_order.hpp"
#include "order/learned_order.hpp"

namespace unknot::detail {

struct OrderState {
  DeclaredOrder declared;  ///< constant once the LockOrder is made
  LearnedOrder learned;

  std::mutex warned_mutex;
  std::set<std::string> warned;  ///< the pairs of source lines already reported
};

}  // namespace unknot::detail
