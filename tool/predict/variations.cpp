#include "predict/variations.hpp"

#include <algorithm>

#include "predict/keyed_locks.hpp"
#include "predict/ownership.hpp"

namespace unknot::tool {
namespace {

constexpr int most_guards_set_apart = 3;

std::vector<std::size_t> ranks_in(const KeyRun& run) {
  std::vector<std::size_t> ranks;
  for (const KeyedLock* one : run) {
    ranks.push_back(one->from_lowest);
  }
  return ranks;
}

/// Empty if the statement does not name the row by a key.
std::string name_in_statement(const KeyedLock& row, const Specimen& specimen) {
  std::string name;
  for (const Columns& key : keys_naming({&row}, specimen)) {
    for (const std::string& column : key) {
      name += row.values.columns.at(column) + '\n';
    }
  }
  return name;
}

struct SeenRun {
  std::vector<std::size_t> ranks;
  std::string first_key;
  std::string last_key;
};

/// How the runs of one loop can be read as sorted, such as two accounts and then the one for fees.
enum class Excuse { none, odd_one_out, by_design };

Excuse excuse_for(const std::vector<SeenRun>& runs) {
  const auto all_share = [&](auto member) {
    return runs.size() > 1 && std::ranges::all_of(runs, [&](const SeenRun& run) {
             return run.*member == runs.front().*member;
           });
  };
  const auto all_ascend_without = [&](std::ptrdiff_t leading, std::ptrdiff_t trailing) {
    return std::ranges::all_of(runs, [&](const SeenRun& run) {
      return std::is_sorted(run.ranks.begin() + leading, run.ranks.end() - trailing);
    });
  };
  const bool first_is_odd = all_ascend_without(1, 0);
  const bool last_is_odd = all_ascend_without(0, 1);
  if (all_share(&SeenRun::ranks) || (first_is_odd && all_share(&SeenRun::first_key)) ||
      (last_is_odd && all_share(&SeenRun::last_key))) {
    return Excuse::by_design;
  }
  return first_is_odd || last_is_odd ? Excuse::odd_one_out : Excuse::none;
}

class Varier {
 public:
  Varier(const std::vector<const Specimen*>& surveyed, const KeyOrders& orders) : orders_(orders) {
    for (const Specimen* specimen : surveyed) {
      const Specimen sharing = varied(*specimen, {.shares_keys = true});
      for (const auto& [family, run] : runs_in(sharing.keyed)) {
        orders_seen_[{specimen->sample->shape, family}].push_back(
            {ranks_in(run), run.front()->id, run.back()->id});
        if (const std::string name = name_in_statement(*run.front(), sharing);
            run.size() == 1 && !name.empty()) {
          lone_rows_[family].insert(name);
        }
      }
    }
  }

  void vary(const Specimen& original, std::deque<Specimen>& all) const {
    Specimen current = varied(original, {.shares_keys = true});
    for (int set_apart = 0; set_apart <= most_guards_set_apart; ++set_apart) {
      if (set_apart > 0 || current.keyed.size() > original.keyed.size()) {
        all.push_back(current);
      }
      const Runs runs = runs_in(current.keyed);
      for (const auto& [family, run] : runs) {
        const Excuse excuse = is_unsorted_loop(run, current)
                                  ? excuse_for(orders_seen_.at({original.sample->shape, family}))
                                  : Excuse::by_design;
        if (excuse != Excuse::by_design) {
          Variation reversal = current.variation;
          reversal.reversed = family;
          reversal.is_doubtful = excuse == Excuse::odd_one_out;
          all.push_back(varied(original, reversal));
        }
      }
      const KeyedLock* guard = incidental_guard(runs, current);
      if (guard == nullptr) {
        return;
      }
      Variation next = current.variation;
      next.own_tables.merge(tables_owned_by(*guard, runs, *current.schema));
      current = varied(original, next);
    }
  }

 private:
  [[nodiscard]] Specimen varied(Specimen specimen, Variation variation) const {
    specimen.variation = std::move(variation);
    orders_.rank(specimen);
    return specimen;
  }

  /// Over keys that the application chose, which go neither up nor down.
  static bool is_unsorted_loop(const KeyRun& run, const Specimen& specimen) {
    const std::vector<std::size_t> ranks = ranks_in(run);
    if (std::ranges::is_sorted(ranks) || std::ranges::is_sorted(ranks, std::greater{}) ||
        keys_naming(run, specimen).empty()) {
      return false;
    }
    const Statements& statements = specimen.sample->script.statements;
    return std::ranges::all_of(run, [&](const KeyedLock* one) {
      return statements.at(one->place.step)->shape->text ==
             statements.at(run.front()->place.step)->shape->text;
    });
  }

  /// The first row that it locks, if it does so only to write it, and other runs have other rows.
  [[nodiscard]] const KeyedLock* incidental_guard(const Runs& runs,
                                                  const Specimen& specimen) const {
    const auto first = std::ranges::find_if(specimen.keyed, &KeyedLock::is_exclusive);
    if (first == specimen.keyed.end() || first->table.empty() || runs.size() < 2) {
      return nullptr;
    }
    const std::string& table = specimen.at(first->place).table;
    const bool is_written = std::ranges::any_of(
        specimen.steps, [&](const Footprint& step) { return step.written.contains(table); });
    const auto names = lone_rows_.find(first->family);
    const bool varies = names != lone_rows_.end() && names->second.size() > 1;
    return is_written && varies && runs.at(first->family).size() == 1 ? &*first : nullptr;
  }

  const KeyOrders& orders_;
  /// By shape and family.
  std::map<std::pair<std::size_t, std::string>, std::vector<SeenRun>> orders_seen_;
  std::map<std::string, std::set<std::string>> lone_rows_;  // by family
};

}  // namespace

std::deque<Specimen> variations_of(const std::vector<const Specimen*>& surveyed,
                                   const KeyOrders& orders) {
  const Varier varier{surveyed, orders};
  std::deque<Specimen> all;
  for (const Specimen* specimen : surveyed) {
    if (specimen->sample->role == Sample::Role::application) {
      varier.vary(*specimen, all);
    }
  }
  return all;
}

}  // namespace unknot::tool
