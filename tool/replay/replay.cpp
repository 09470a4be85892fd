#include "replay/replay.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "replay/permutation_runner.hpp"

namespace unknot::tool {
namespace {

constexpr double max_generated_permutations = 1'000'000;

void warn_of_unused_steps(const Spec& spec, const ReplayOptions& options) {
  std::set<std::string> unused;
  for (const SpecSession& session : spec.sessions) {
    for (const SpecStep& step : session.steps) {
      unused.insert(step.name);
    }
  }
  for (const Permutation& permutation : spec.permutations) {
    for (const PermutationStep& step : permutation) {
      unused.erase(spec.at(step.step).name);
    }
  }
  for (const std::string& name : unused) {
    options.warn(fmt::format("unused step name: {}\n", name));
  }
}

/// Each session's number, once for each of its steps: the first of the generated permutations.
std::vector<std::size_t> first_turns(const Spec& spec) {
  std::vector<std::size_t> turns;
  double permutations = 1;
  for (std::size_t session = 0; session < spec.sessions.size(); ++session) {
    for (std::size_t step = 1; step <= spec.sessions[session].steps.size(); ++step) {
      turns.push_back(session);
      permutations *= static_cast<double>(turns.size()) / static_cast<double>(step);
    }
  }
  if (permutations > max_generated_permutations) {
    throw UsageError{{.message = "this spec's steps have more than a million permutations",
                      .hint = "List the ones to run, or search them with `unknot check`."}};
  }
  return turns;
}

Permutation permutation_of(const Spec& spec, const std::vector<std::size_t>& turns) {
  Permutation permutation;
  std::vector<std::size_t> taken(spec.sessions.size());
  for (const std::size_t session : turns) {
    permutation.push_back({.step = {session, taken[session]++}});
  }
  return permutation;
}

}  // namespace

void replay(const Spec& spec, const ReplayOptions& options) {
  require_no_pooler(options.conninfo);
  std::vector<std::size_t> turns;
  if (spec.permutations.empty()) {
    turns = first_turns(spec);
  } else {
    warn_of_unused_steps(spec, options);
  }
  options.print(fmt::format("Parsed test spec with {} sessions\n", spec.sessions.size()));

  PermutationRunner runner{spec, options};
  for (const Permutation& permutation : spec.permutations) {
    runner.run(permutation);
  }
  for (bool more = !turns.empty(); more; more = std::ranges::next_permutation(turns).found) {
    runner.run(permutation_of(spec, turns));
  }
}

}  // namespace unknot::tool
