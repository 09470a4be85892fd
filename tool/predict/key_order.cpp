#include "predict/key_order.hpp"

#include <algorithm>
#include <cstdlib>

#include "predict/keyed_locks.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

/// Numbers go by size, and other values by their bytes, as most languages sort them.
using SortKey = std::vector<std::pair<long double, std::string>>;

SortKey sort_key(const KeyedLock& lock, const Columns& columns) {
  if (columns.empty()) {
    return {{static_cast<long double>(lock.from_lowest), ""}};
  }
  SortKey key;
  for (const std::string& column : columns) {
    const std::string& value = lock.values.columns.at(column);
    const bool is_number = lock.values.numeric_columns.contains(column);
    key.emplace_back(is_number ? std::strtold(value.c_str(), nullptr) : 0, value);
  }
  return key;
}

bool all_have(const KeyRun& members, const Columns& columns) {
  return std::ranges::all_of(members, [&](const KeyedLock* one) {
    return std::ranges::all_of(
        columns, [&](const std::string& column) { return one->values.columns.contains(column); });
  });
}

/// The wanted columns, or the nearest thing by which these can be sorted.
Columns usable_columns(const KeyRun& members, const Specimen& specimen, const Columns& wanted) {
  const std::string& table = specimen.at(members.front()->place).table;
  const bool has_server_order = std::ranges::all_of(members, [&](const KeyedLock* one) {
    return one->kind == KeyedLock::Kind::row && specimen.at(one->place).table == table;
  });
  if (wanted.empty() ? has_server_order : all_have(members, wanted)) {
    return wanted;
  }
  for (const KeyedLock* one : members) {
    if (!has_server_order && all_have(members, one->values.key_columns)) {
      return one->values.key_columns;
    }
  }
  return {};
}

Columns order_by_columns(std::string_view sql, const RowValues& row) {
  const std::vector<std::string> words = sql_words(sql);
  Columns columns;
  const std::vector<std::string> order_by{"order", "by"};
  for (auto word = std::ranges::search(words, order_by).end();
       word != words.end() && *word != "for" && *word != "limit"; ++word) {
    if (row.columns.contains(*word)) {
      columns.push_back(*word);
    }
  }
  return columns;
}

/// What the transactions that lock several keys of one family show about its order.
class OrderEvidence {
 public:
  void add(const KeyRun& run, const Specimen& specimen) {
    runs_.emplace_back(run, &specimen);
    const KeyedLock& first = *run.front();
    // An ORM adds ORDER BY even to a statement that finds one row.
    const Columns sorted_by =
        run[1]->place.step == first.place.step
            ? order_by_columns(specimen.sql_at(first.place.step), first.values)
            : Columns{};
    const std::vector<Columns> named =
        sorted_by.empty() ? keys_naming(run, specimen) : std::vector<Columns>{sorted_by};
    for (const Columns& key : named) {
      if (std::ranges::count(candidates_, key) == 0) {
        candidates_.push_back(key);
      }
    }
    // Code that goes from row to row by another key may not even know the primary one.
    const bool goes_by_another = first.place.step != run.back()->place.step && !named.empty() &&
                                 named.front() != first.values.key_columns;
    may_use_primary_key_ = may_use_primary_key_ || !goes_by_another;
  }

  [[nodiscard]] Columns best() const {
    std::vector<Columns> all = candidates_;
    if (may_use_primary_key_) {
      all.insert(all.begin(), Columns{});
    }
    const auto kept_to = std::ranges::find_if(all, [&](const Columns& key) {
      return all_go_by(key, std::less{}) || all_go_by(key, std::greater{});
    });
    return kept_to != all.end() ? *kept_to : all.front();
  }

 private:
  [[nodiscard]] bool all_go_by(const Columns& key, auto direction) const {
    return std::ranges::all_of(runs_, [&](const auto& run) {
      const Columns columns = usable_columns(run.first, *run.second, key);
      return std::ranges::is_sorted(run.first, direction,
                                    [&](const KeyedLock* one) { return sort_key(*one, columns); });
    });
  }

  std::vector<std::pair<KeyRun, const Specimen*>> runs_;
  std::vector<Columns> candidates_;
  bool may_use_primary_key_ = false;
};

}  // namespace

KeyOrders::KeyOrders(const std::vector<const Specimen*>& surveyed) {
  std::deque<std::vector<KeyedLock>> locks;
  std::map<std::string, OrderEvidence> evidence;
  for (const Specimen* specimen : surveyed) {
    Specimen sharing = *specimen;
    sharing.variation.shares_keys = true;
    for (const auto& [family, run] : runs_in(locks.emplace_back(keyed_locks_of(sharing)))) {
      if (run.size() > 1 && specimen->sample->role != Sample::Role::scaffolding) {
        evidence[family].add(run, *specimen);
      }
    }
  }
  for (const auto& [family, of_family] : evidence) {
    columns_[family] = of_family.best();
  }
}

void KeyOrders::rank(Specimen& specimen) const {
  const std::vector<KeyedLock> unranked = keyed_locks_of(specimen);
  std::map<std::string, KeyRun> families;
  for (const KeyedLock& one : unranked) {
    families[one.family].push_back(&one);
  }
  std::map<std::string, std::pair<std::size_t, std::size_t>> ranks;  // by id
  for (const auto& [family, members] : families) {
    const auto chosen = columns_.find(family);
    const Columns columns =
        usable_columns(members, specimen, chosen != columns_.end() ? chosen->second : Columns{});
    std::set<std::pair<SortKey, std::string>> sorted;
    for (const KeyedLock* one : members) {
      sorted.emplace(sort_key(*one, columns), one->id);
    }
    std::size_t below = 0;
    for (const auto& [key, id] : sorted) {
      ranks[id] = {below, sorted.size() - 1 - below};
      ++below;
    }
  }
  if (specimen.variation.reversed) {
    const KeyRun run = runs_in(unranked)[*specimen.variation.reversed];
    for (std::size_t turn = 0; turn < run.size() / 2; ++turn) {
      std::swap(ranks.at(run[turn]->id), ranks.at(run[run.size() - 1 - turn]->id));
    }
  }
  specimen.keyed = unranked;
  for (KeyedLock& one : specimen.keyed) {
    std::tie(one.from_lowest, one.from_highest) = ranks.at(one.id);
  }
}

}  // namespace unknot::tool
