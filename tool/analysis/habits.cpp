#include "analysis/habits.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

constexpr int edges_of_each_kind = 2;

int direction_of(const Claim& first, const Claim& second, Collation collation = Collation::bytes) {
  return first.family == second.family
             ? compare_claims(first, second, second.order_columns, collation)
             : 0;
}

/// Of the claims at one place so far, those that stand for all.
struct Representatives {
  const Claim* first = nullptr;
  const Claim* latest = nullptr;
  const Claim* lowest = nullptr;
  const Claim* highest = nullptr;

  void add(const Claim& claim) {
    first = first != nullptr ? first : &claim;
    latest = &claim;
    lowest = lowest != nullptr && direction_of(*lowest, claim) <= 0 ? lowest : &claim;
    highest = highest != nullptr && direction_of(*highest, claim) >= 0 ? highest : &claim;
  }
};

bool ascends(const std::vector<Claim*>& run, std::ptrdiff_t leading, std::ptrdiff_t trailing) {
  return std::is_sorted(
      run.begin() + leading, run.end() - trailing,
      [](const Claim* one, const Claim* other) { return direction_of(*one, *other) < 0; });
}

std::ptrdiff_t rank_in(const std::vector<Claim*>& run, const Claim* claim) {
  return std::ranges::count_if(
      run, [&](const Claim* other) { return direction_of(*other, *claim) < 0; });
}

}  // namespace

std::vector<Edge> edges_of(const Claimant& claimant) {
  std::vector<Edge> edges;
  std::map<std::tuple<std::size_t, std::size_t, std::size_t, std::size_t, int, int, bool>, int>
      counts;
  const auto add = [&](const Claim& holds, const Claim& waits) {
    if (waits.lock->can_wait && holding_while(holds, waits) != Holding::no &&
        ++counts[{holds.place, holds.family, waits.place, waits.family, direction_of(holds, waits),
                  direction_of(holds, waits, Collation::dictionary),
                  holds.is_set_apart || waits.is_set_apart}] <= edges_of_each_kind) {
      edges.push_back({&claimant, &holds, &waits});
    }
  };
  std::map<std::pair<std::size_t, std::size_t>, Representatives> earlier;
  std::vector<const Claim*> unordered;  // in this step
  for (const Claim& claim : claimant.claims) {
    for (const auto& [place, some] : earlier) {
      for (const Claim* holds : std::set{some.first, some.lowest, some.highest, some.latest}) {
        add(*holds, claim);
      }
    }
    for (const std::size_t same : claimant.by_identity.at(claim.identity({}))) {
      add(claimant.claims[same], claim);
    }
    std::erase_if(unordered,
                  [&](const Claim* other) { return other->lock->step != claim.lock->step; });
    for (const Claim* waits : unordered) {
      add(claim, *waits);
    }
    if (!claim.lock->is_ordered()) {
      unordered.push_back(&claim);
    }
    earlier[{claim.place, claim.family}].add(claim);
  }
  return edges;
}

Habits::Habits(Claims& claims) {
  std::map<CodePlace, std::vector<Loop>> loops;
  std::set<const Catalog*> catalogs;
  for (Claimant& claimant : claims.claimants) {
    std::map<std::pair<std::size_t, std::size_t>, Loop> own;
    for (Claim& claim : claimant.claims) {
      own[{claim.place, claim.family}].push_back(&claim);
    }
    for (auto& [place, run] : own) {
      if (run.size() > 1 && claimant.profile->moment == claimant.profile->unit->moment) {
        loops[{claimant.template_number(), place.first}].push_back(std::move(run));
      }
    }
    note_keys(claimant);
    for (const ProfiledStep& step : claimant.profile->steps) {
      note_lookups(step);
    }
    catalogs.insert(claimant.profile->catalog.get());
  }
  for (const auto& [place, runs] : loops) {
    judge_loops(place, runs);
  }
  for (const Claimant& claimant : claims.claimants) {
    std::ranges::for_each(edges_of(claimant), [&](const Edge& edge) { note_directions(edge); });
  }
  for (const Catalog* catalog : catalogs) {
    for (const auto& [oid, relation] : catalog->all()) {
      if (relation.is_table()) {
        tables_by_schema_[relation.schema].insert(relation.bare_name);
      }
    }
  }
}

void Habits::judge_loops(const CodePlace& place, const std::vector<Loop>& runs) {
  const auto is_odd = [](const Loop& run) { return !ascends(run, 0, 0); };
  const auto all_ascend = [&](std::ptrdiff_t leading, std::ptrdiff_t trailing) {
    return std::ranges::all_of(runs, [&](const Loop& run) {
      const bool descends =
          direction_of(*run[0], *run[1]) > 0 && direction_of(*run[1], *run.back()) >= 0;
      return !is_odd(run) || (!descends && ascends(run, leading, trailing));
    });
  };
  const bool is_last = all_ascend(0, 1);
  if (std::ranges::none_of(runs, is_odd) || (!is_last && !all_ascend(1, 0))) {
    return;
  }
  std::set<std::string> ends;
  std::set<std::pair<std::size_t, std::ptrdiff_t>> ranks;
  for (const Loop& run : runs) {
    Claim* end = is_last ? run.back() : run.front();
    end->is_set_apart = true;
    ends.insert(end->identity({}));
    ranks.emplace(run.size(), rank_in(run, end));
  }
  if (runs.size() > 1 && (ends.size() == 1 || ranks.size() == 1)) {
    apart_by_design_.insert(place);
  }
}

void Habits::note_directions(const Edge& edge) {
  const auto& [claimant, holds, waits] = edge;
  if (holds->family != waits->family || holds->is_set_apart || waits->is_set_apart) {
    return;
  }
  const auto note = [&](const Edge& seen, const std::vector<std::size_t>& columns) {
    for (const Collation collation : collations) {
      directions_.emplace(seen.claimant->template_number(), seen.holds->place, seen.waits->place,
                          columns, compare_claims(*seen.holds, *seen.waits, columns, collation),
                          collation);
    }
  };
  note(edge, waits->order_columns);
  for (std::size_t place = 0; waits->lock->row && place < waits->lock->row->values.size();
       ++place) {
    if (waits->lock->table->columns[place].parent) {
      note(edge, {place});
    }
  }
}

void Habits::note_keys(const Claimant& claimant) {
  const std::size_t code = claimant.template_number();
  runs_[code].insert(claimant.profile->unit);
  for (const Claim& claim : claimant.claims) {
    takers_[{code, claim.family}][claim.identity({})].insert(claimant.profile->unit);
    keys_at_place_[{code, claim.place}].insert(claim.identity({}));
  }
}

void Habits::note_lookups(const ProfiledStep& step) {
  std::set<std::string> domains;
  for (const Constant& constant : step.constants) {
    if (constant.use == Slot::Use::picks) {
      domains.insert(constant.column->domain);
    }
  }
  // Beside another column it may be a condition, such as on a row's version.
  if (domains.size() == 1) {
    lookup_domains_.merge(domains);
  }
}

bool Habits::has_gone(const Edge& edge, const std::vector<std::size_t>& columns, int direction,
                      Collation collation) const {
  return directions_.contains({edge.claimant->template_number(), edge.holds->place,
                               edge.waits->place, columns, direction, collation});
}

bool Habits::sets_apart_by_design(const Claimant& claimant, const Claim& claim) const {
  return claim.is_set_apart && apart_by_design_.contains({claimant.template_number(), claim.place});
}

bool Habits::is_fixture(const Claimant& claimant, const Claim& claim) const {
  const std::size_t runs = runs_.at(claimant.template_number()).size();
  const auto& takers = takers_.at({claimant.template_number(), claim.family});
  return runs > 1 && takers.at(claim.identity({})).size() == runs &&
         std::ranges::any_of(takers, [&](const auto& entry) { return entry.second.size() < runs; });
}

bool Habits::varies(const Claimant& claimant, const Claim& claim) const {
  return keys_at_place_.at({claimant.template_number(), claim.place}).size() > 1;
}

bool Habits::are_alike(const std::string& schema, const std::string& other) const {
  const std::set<std::string>& first = tables_by_schema_.at(schema);
  const std::set<std::string>& second = tables_by_schema_.at(other);
  return std::ranges::includes(first, second) || std::ranges::includes(second, first);
}

}  // namespace unknot::tool
