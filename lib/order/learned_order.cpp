#include "order/learned_order.hpp"

#include <deque>
#include <mutex>

namespace unknot::detail {
namespace {

// Names such as "user:42" never run out, so they get an allowance of their own.
constexpr std::size_t max_table_pairs = 100'000;
constexpr std::size_t max_other_pairs = 10'000;

bool both_tables(const Resource& held, const Resource& taken) {
  return held.kind == Resource::Kind::table && taken.kind == Resource::Kind::table;
}

}  // namespace

std::vector<LearnedOrder::Step> LearnedOrder::record(const Resource& held, const Resource& taken,
                                                     std::source_location where) {
  if (const std::shared_lock reading{mutex_}; is_known_or_full(held, taken)) {
    return {};
  }
  const std::scoped_lock writing{mutex_};
  Node& earlier = node(held);
  const Node& later = node(taken);
  std::vector<Step> opposite = path(later, earlier);
  std::size_t& pairs = both_tables(held, taken) ? table_pairs_ : other_pairs_;
  if (opposite.empty() && pairs < (both_tables(held, taken) ? max_table_pairs : max_other_pairs)) {
    pairs += earlier.later.emplace(&later, where).second ? 1U : 0U;
  }
  return opposite;
}

bool LearnedOrder::is_known_or_full(const Resource& held, const Resource& taken) const {
  const auto earlier = nodes_.find(held);
  const auto later = nodes_.find(taken);
  if (earlier != nodes_.end() && later != nodes_.end()) {
    return earlier->second.later.contains(&later->second);
  }
  return both_tables(held, taken) ? table_pairs_ >= max_table_pairs
                                  : other_pairs_ >= max_other_pairs;
}

LearnedOrder::Node& LearnedOrder::node(const Resource& resource) {
  auto& [stored, found] = *nodes_.try_emplace(resource).first;
  found.label = &stored.label;
  return found;
}

/// Breadth first, so the report names as few steps as possible.
std::vector<LearnedOrder::Step> LearnedOrder::path(const Node& from, const Node& to) {
  std::map<const Node*, const Node*> reached_from{{&from, nullptr}};
  for (std::deque open{&from}; !open.empty() && !reached_from.contains(&to); open.pop_front()) {
    for (const auto& [next, where] : open.front()->later) {
      if (reached_from.emplace(next, open.front()).second) {
        open.push_back(next);
      }
    }
  }
  std::vector<Step> steps;
  for (const Node* at = &to; reached_from[at] != nullptr; at = reached_from[at]) {
    const Node& before = *reached_from[at];
    steps.insert(steps.begin(), {*before.label, *at->label, before.later.at(at)});
  }
  return steps;
}

}  // namespace unknot::detail
