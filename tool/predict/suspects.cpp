#include "predict/suspects.hpp"

#include <algorithm>
#include <bit>

namespace unknot::tool {
namespace {

constexpr std::size_t modes_per_resource = 8;

class PeeledGraph {
 public:
  explicit PeeledGraph(std::size_t nodes) : forward_(nodes), backward_(nodes), is_gone_(nodes) {}

  void add_edge(std::size_t from, std::size_t to) {
    forward_[from].push_back(to);
    backward_[to].push_back(from);
  }

  void peel() {
    peel_sources(forward_, backward_);
    peel_sources(backward_, forward_);
  }

  [[nodiscard]] bool remains(std::size_t node) const { return !is_gone_[node]; }

 private:
  using Edges = std::vector<std::vector<std::size_t>>;

  void peel_sources(const Edges& out, const Edges& in) {
    std::vector<std::size_t> ways_in(in.size());
    std::vector<std::size_t> sources;
    for (std::size_t node = 0; node < in.size(); ++node) {
      ways_in[node] = in[node].size();
      if (ways_in[node] == 0) {
        sources.push_back(node);
      }
    }
    while (!sources.empty()) {
      const std::size_t node = sources.back();
      sources.pop_back();
      is_gone_[node] = true;
      std::ranges::copy_if(out[node], std::back_inserter(sources),
                           [&](std::size_t next) { return --ways_in[next] == 0; });
    }
  }

  Edges forward_;
  Edges backward_;
  std::vector<bool> is_gone_;
};

/// The first acquisition that may come after the one at `index`.
std::size_t first_follower(const std::vector<Acquisition>& all, std::size_t index) {
  const std::size_t step = all[index].place.step;
  const auto statement = std::ranges::equal_range(
      all, step, {}, [](const Acquisition& one) { return one.place.step; });
  const bool has_doubt =
      statement.size() > 1 && !std::ranges::all_of(statement, &Acquisition::is_ordered);
  return has_doubt ? static_cast<std::size_t>(statement.begin() - all.begin()) : index + 1;
}

}  // namespace

// A node is "someone wants this resource in this mode", or "this trace goes on from here".
std::unordered_set<const Acquisition*> find_suspects(const std::vector<LockTrace>& traces,
                                                     std::size_t resources) {
  const auto want_of = [](const Acquisition& one) {
    return (one.resource * modes_per_resource) +
           static_cast<std::size_t>(std::countr_zero(one.modes.members));
  };
  std::size_t nodes = resources * modes_per_resource;
  std::vector<std::size_t> starts;
  starts.reserve(traces.size());
  for (const LockTrace& trace : traces) {
    starts.push_back(std::exchange(nodes, nodes + trace.acquisitions.size() + 1));
  }

  PeeledGraph graph{nodes};
  for (std::size_t number = 0; number < traces.size(); ++number) {
    const std::vector<Acquisition>& all = traces[number].acquisitions;
    for (std::size_t index = 0; index < all.size(); ++index) {
      graph.add_edge(starts[number] + index, starts[number] + index + 1);
      if (all[index].can_wait) {
        graph.add_edge(starts[number] + index, want_of(all[index]));
      }
      for (std::size_t mode = 0; mode < modes_per_resource; ++mode) {
        if ((all[index].modes.blocked & (1U << mode)) != 0) {
          graph.add_edge((all[index].resource * modes_per_resource) + mode,
                         starts[number] + first_follower(all, index));
        }
      }
    }
  }
  graph.peel();

  std::unordered_set<const Acquisition*> suspects;
  for (std::size_t number = 0; number < traces.size(); ++number) {
    const std::vector<Acquisition>& all = traces[number].acquisitions;
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (all[index].can_wait && graph.remains(starts[number] + index) &&
          graph.remains(want_of(all[index]))) {
        suspects.insert(&all[index]);
      }
    }
  }
  return suspects;
}

}  // namespace unknot::tool
