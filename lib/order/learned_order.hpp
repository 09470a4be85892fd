// Which resources have been locked after which, over all transactions so far. The graph never has
// a cycle: a pair that would close one is reported instead of added. Safe for many threads.
#pragma once

#include <map>
#include <optional>
#include <shared_mutex>
#include <source_location>
#include <vector>

#include "order/resource.hpp"

namespace unknot::detail {

class LearnedOrder {
 public:
  struct Step {
    std::string held;
    std::string taken;
    std::source_location where;
  };

  /// Records that `taken` was waited for while `held` was held. If earlier transactions lead the
  /// other way, from `taken` to `held`, returns their steps instead.
  std::vector<Step> record(const Resource& held, const Resource& taken, std::source_location where);

 private:
  struct Node {
    const std::string* label = nullptr;
    std::map<const Node*, std::source_location> later;
  };

  [[nodiscard]] bool is_known_or_full(const Resource& held, const Resource& taken) const;
  Node& node(const Resource& resource);
  static std::vector<Step> path(const Node& from, const Node& to);

  std::shared_mutex mutex_;
  std::map<Resource, Node> nodes_;
  std::size_t table_pairs_ = 0;
  std::size_t other_pairs_ = 0;
};

}  // namespace unknot::detail
