#include "predict/cycles.hpp"

#include <algorithm>
#include <set>

#include "predict/suspects.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t cycles_per_group = 2;
constexpr std::size_t max_comparisons = 400'000'000;

bool is_scaffolding(const LockTrace& trace) {
  return trace.specimen->sample->role == Sample::Role::scaffolding;
}

/// Without repeats, and without the locks that conflict with nothing.
std::vector<LockTrace> contested_traces(const std::vector<const Specimen*>& specimens,
                                        TraceMaker& maker) {
  std::vector<LockTrace> traces;
  std::set<std::vector<std::size_t>> seen;
  std::vector<detail::Modes> all_modes;
  for (const Specimen* specimen : specimens) {
    LockTrace trace = maker.trace_of(*specimen);
    all_modes.resize(maker.resources());
    std::vector<std::size_t> contents{specimen->sample->shape};
    for (const Acquisition& one : trace.acquisitions) {
      all_modes[one.resource] = all_modes[one.resource] | one.modes;
      contents.insert(contents.end(), {one.resource, one.modes.members});
    }
    if (seen.insert(std::move(contents)).second) {
      traces.push_back(std::move(trace));
    }
  }
  for (LockTrace& trace : traces) {
    std::erase_if(trace.acquisitions, [&](const Acquisition& one) {
      return !one.modes.conflicts_with(all_modes[one.resource]);
    });
  }
  return traces;
}

enum class Holding { no, perhaps, yes };

/// Nothing shows when, within its statement, a table or advisory lock is taken.
Holding holding_while(const Acquisition& held, const Acquisition& wanted) {
  if (held.place == wanted.place || held.place.step > wanted.place.step ||
      held.freed_in <= wanted.place.step) {
    return Holding::no;
  }
  if (held.place.step == wanted.place.step && !(held.is_ordered && wanted.is_ordered)) {
    return held.resource == wanted.resource ? Holding::no : Holding::perhaps;
  }
  return held.place < wanted.place ? Holding::yes : Holding::no;
}

class ChainSearch {
 public:
  ChainSearch(const std::vector<const Specimen*>& specimens, Naming naming)
      : naming_(naming),
        maker_(naming),
        traces_(contested_traces(specimens, maker_)),
        holders_(maker_.resources()),
        suspects_(find_suspects(traces_, maker_.resources())) {
    for (const LockTrace& trace : traces_) {
      for (const Acquisition& one : trace.acquisitions) {
        if (!is_scaffolding(trace)) {
          holders_[one.resource].push_back({&trace, &one, nullptr});
        }
      }
    }
  }

  Cycles from_each(bool scaffolding, std::size_t most_parties) {
    for (length_ = 2; length_ <= most_parties; ++length_) {
      for (const LockTrace& trace : traces_) {
        if (is_scaffolding(trace) == scaffolding) {
          search_from(trace);
        }
      }
    }
    return std::move(cycles_);
  }

 private:
  struct Link {
    const LockTrace* trace;
    const Acquisition* holds;
    const Acquisition* waits;
  };

  void search_from(const LockTrace& trace) {
    for (const Acquisition& wanted : trace.acquisitions) {
      chain_ = {{&trace, nullptr, &wanted}};
      if (suspects_.contains(&wanted)) {
        extend();
      }
    }
  }

  void extend() {
    const Acquisition& wanted = *chain_.back().waits;
    for (const Link& holder : holders_[wanted.resource]) {
      cycles_.gave_up = ++comparisons_ > max_comparisons;
      if (cycles_.gave_up) {
        return;
      }
      if (!holder.holds->modes.conflicts_with(wanted.modes) || !may_join(*holder.trace)) {
        continue;
      }
      for (const Acquisition& next : holder.trace->acquisitions) {
        if (holding_while(*holder.holds, next) != Holding::no && suspects_.contains(&next)) {
          try_link({holder.trace, holder.holds, &next});
        }
      }
    }
  }

  /// Each cycle is looked for from its first trace only.
  [[nodiscard]] bool may_join(const LockTrace& trace) const {
    const LockTrace& first = *chain_.front().trace;
    if (is_scaffolding(first)) {
      return !groups_.contains({first.specimen->sample->shape});
    }
    return &trace >= &first &&
           (length_ == 2 || std::ranges::count(chain_, &trace, &Link::trace) == 0);
  }

  void try_link(const Link& link) {
    chain_.push_back(link);
    if (chain_.size() == length_) {
      close();
    } else if (fits_the_rest(chain_.back()) && !is_known(cycle_of_chain().shapes())) {
      extend();
    }
    chain_.pop_back();
  }

  void close() {
    Link& first = chain_.front();
    const Acquisition& wanted = *chain_.back().waits;
    comparisons_ += first.trace->acquisitions.size();
    for (const Acquisition& held : first.trace->acquisitions) {
      if (held.resource != wanted.resource || !held.modes.conflicts_with(wanted.modes) ||
          holding_while(held, *first.waits) == Holding::no) {
        continue;
      }
      first.holds = &held;
      Cycle cycle = cycle_of_chain();
      const auto group = is_scaffolding(*first.trace)
                             ? std::vector{first.trace->specimen->sample->shape}
                             : cycle.shapes();
      if (!is_known(group) && !is_one_statement_with_itself() && fits_the_rest(first) &&
          fits_the_rest(chain_.back())) {
        groups_[group] += length_ == 2 && !is_scaffolding(*first.trace) ? 1 : cycles_per_group;
        cycles_.found.push_back(std::move(cycle));
      }
      first.holds = nullptr;
    }
  }

  /// Whatever order it takes its locks in, its copy takes them in the same.
  [[nodiscard]] bool is_one_statement_with_itself() const {
    return std::ranges::all_of(chain_, [&](const Link& link) {
      return link.trace == chain_.front().trace &&
             holding_while(*link.holds, *link.waits) == Holding::perhaps;
    });
  }

  bool fits_the_rest(const Link& link) {
    const auto is_held = [](const Link& by, const Acquisition& one) {
      return &one == by.holds || holding_while(one, *by.waits) == Holding::yes;
    };
    for (const Link& other : chain_) {
      for (const Acquisition& ours : link.trace->acquisitions) {
        if (&other == &link || !is_held(link, ours)) {
          continue;
        }
        comparisons_ += other.trace->acquisitions.size();
        if (std::ranges::any_of(other.trace->acquisitions, [&](const Acquisition& theirs) {
              return theirs.resource == ours.resource && theirs.modes.conflicts_with(ours.modes) &&
                     is_held(other, theirs);
            })) {
          return false;
        }
      }
    }
    return true;
  }

  bool is_known(const std::vector<std::size_t>& shapes) {
    if (length_ == 2) {
      const auto group = groups_.find(shapes);
      return group != groups_.end() && group->second >= cycles_per_group;
    }
    comparisons_ += groups_.size();
    return std::ranges::any_of(
        groups_, [&](const auto& group) { return std::ranges::includes(shapes, group.first); });
  }

  [[nodiscard]] Cycle cycle_of_chain() const {
    Cycle cycle{{}, naming_};
    for (const Link& link : chain_) {
      cycle.parties.push_back({link.trace->specimen,
                               link.holds != nullptr ? link.holds->place : LockPlace{},
                               link.waits->place});
    }
    return cycle;
  }

  Naming naming_;
  TraceMaker maker_;
  std::vector<LockTrace> traces_;
  std::vector<std::vector<Link>> holders_;  // by resource
  std::unordered_set<const Acquisition*> suspects_;
  std::vector<Link> chain_;
  std::size_t length_ = 2;
  std::size_t comparisons_ = 0;
  std::map<std::vector<std::size_t>, std::size_t> groups_;
  Cycles cycles_;
};

}  // namespace

std::vector<std::size_t> Cycle::shapes() const {
  std::set<std::size_t> all;
  for (const CycleParty& party : parties) {
    all.insert(party.specimen->sample->shape);
  }
  return {all.begin(), all.end()};
}

bool Cycle::is_doubtful() const {
  return std::ranges::any_of(
      parties, [](const CycleParty& party) { return party.specimen->variation.is_doubtful; });
}

Cycles find_cycles(const std::vector<const Specimen*>& specimens, Naming naming,
                   std::size_t most_parties) {
  std::vector<const Specimen*> real;
  std::ranges::copy_if(specimens, std::back_inserter(real), [](const Specimen* specimen) {
    return specimen->sample->role != Sample::Role::scaffolding;
  });
  return ChainSearch{real, naming}.from_each(false, most_parties);
}

std::vector<Cycle> find_scaffolding_cycles(const std::vector<const Specimen*>& specimens) {
  return ChainSearch{specimens, Naming::from_lowest}.from_each(true, 2).found;
}

}  // namespace unknot::tool
