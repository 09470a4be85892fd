#include "analysis/table_order.hpp"

#include <algorithm>

#include "access.hpp"
#include "analysis/findings.hpp"
#include "model/ids.hpp"
#include "order/order_state.hpp"
#include "recording/values.hpp"
#include "system/text_file.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

struct Succession {
  const Profile* profile;
  const Acquisition* held;
  const Acquisition* taken;
};

std::string table_of(const Acquisition& lock) {
  return lock.table != nullptr ? lock.table->name : "";
}

using ModesByTable = std::map<std::pair<LockTarget::Kind, std::string>, detail::Modes>;

void add_successions(const Profile& profile, const ModesByTable& all_modes,
                     std::vector<Succession>& pairs) {
  std::map<std::string, const Acquisition*> held;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Acquisition& lock : profile.locks) {
    if (lock.kind == LockTarget::Kind::unique_key ||
        !modes_of(lock.mode).conflicts_with(all_modes.at({lock.kind, table_of(lock)}))) {
      continue;
    }
    const std::string name = lock.table != nullptr ? lock.table->name : ' ' + lock.advisory_key;
    std::erase_if(held, [&](const auto& entry) { return entry.second->freed_in <= lock.step; });
    for (const auto& [other, earlier] : held) {
      const bool is_sure =
          earlier->step < lock.step || (earlier->is_ordered() && lock.is_ordered());
      if (other != name && lock.can_wait && is_sure && seen.emplace(other, name).second) {
        pairs.push_back({&profile, earlier, &lock});
      }
    }
    held.try_emplace(name, &lock);
  }
}

/// Each pair of tables or advisory keys that a transaction locks one after the other. Locks that
/// ordinary statements take on a table, and foreign keys on a row, count only if something
/// recorded conflicts with them.
std::vector<Succession> successions_in(const Profiles& profiles) {
  ModesByTable all_modes;
  for (const Profile* profile : profiles) {
    for (const Acquisition& lock : profile->locks) {
      detail::Modes& modes = all_modes[{lock.kind, table_of(lock)}];
      modes = modes | modes_of(lock.mode);
    }
  }
  std::vector<Succession> pairs;
  for (const Profile* profile : profiles) {
    add_successions(*profile, all_modes, pairs);
  }
  return pairs;
}

detail::TableName table_name_of(const std::string& table) {
  const std::size_t dot = table.find('.');
  return dot == std::string::npos ? detail::TableName{"", table}
                                  : detail::TableName{table.substr(0, dot), table.substr(dot + 1)};
}

detail::Resource resource_of(const detail::DeclaredOrder& declared, const Acquisition& lock) {
  if (lock.table != nullptr) {
    return declared.table({lock.table->schema, lock.table->bare_name});
  }
  const std::string& key = lock.advisory_key;
  return key.starts_with('(') ? detail::Resource{} : declared.advisory(std::stoll(key));
}

std::string order_entry(const std::string& table) {
  const bool is_plain = table.find_first_of("\"# \t") == std::string::npos;
  return "table " + (is_plain ? table : table_name_of(table).sql()) + '\n';
}

}  // namespace

std::vector<OrderBreach> find_breaches(const Profiles& profiles, const LockOrder& order,
                                       const Workload& workload) {
  const detail::DeclaredOrder& declared = detail::Access::state(order).declared;
  std::vector<OrderBreach> breaches;
  std::set<std::string> ids;
  for (const auto& [profile, held, taken] : successions_in(profiles)) {
    const detail::Resource first = resource_of(declared, *held);
    const detail::Resource second = resource_of(declared, *taken);
    if (!first.is_declared() || second.rank >= first.rank) {
      continue;
    }
    const std::string id =
        stable_id({"held " + first.label + profile->form_at(held->step).reduced,
                   "taken " + second.label + profile->form_at(taken->step).reduced});
    if (ids.insert(id).second) {
      breaches.push_back({id, false, false, first.label,
                          sql_with_values(*profile->steps[held->step].statement), second.label,
                          sql_with_values(*profile->steps[taken->step].statement),
                          source_of(*profile->unit, workload),
                          stable_id({"order", released_signature(*profile, *held, *taken)})});
      breaches.back().sites = {site_of(*profile, held->step, workload),
                               site_of(*profile, taken->step, workload)};
    }
  }
  return breaches;
}

std::vector<std::string> unseen_entries(const Profiles& profiles,
                                        const std::set<NamedTable>& tables,
                                        const LockOrder& order) {
  const detail::DeclaredOrder& declared = detail::Access::state(order).declared;
  std::set<std::size_t> seen;
  for (const NamedTable& table : tables) {
    seen.insert(declared.table({table.schema, table.name}).rank);
  }
  for (const Profile* profile : profiles) {
    for (const Acquisition& lock : profile->locks) {
      seen.insert(resource_of(declared, lock).rank);
    }
  }
  std::vector<std::string> unseen;
  std::size_t rank = 0;
  for (const std::string& entry : declared.entries()) {
    if (!seen.contains(rank++) && !entry.ends_with('*') &&
        !lower_case(entry).starts_with("counter")) {
      unseen.push_back(entry);
    }
  }
  return unseen;
}

FittedOrder fit_order(const Profiles& profiles) {
  std::map<std::string, std::set<std::string>> after;  // for each table, those that precede it
  for (const Profile* profile : profiles) {
    for (const Acquisition& lock : profile->locks) {
      if (lock.kind == LockTarget::Kind::row) {
        after[lock.table->name];
      }
    }
  }
  for (const auto& [profile, held, taken] : successions_in(profiles)) {
    const std::string first = table_of(*held);
    const std::string second = table_of(*taken);
    if (!first.empty() && !second.empty()) {
      after[first];
      after[second].insert(first);
    }
  }

  FittedOrder fitted{.file = "# First to last, as recorded by unknot record.\n"};
  const auto is_free = [&](const auto& entry) {
    return std::ranges::none_of(
        entry.second, [&](const std::string& earlier) { return after.contains(earlier); });
  };
  for (auto next = std::ranges::find_if(after, is_free); next != after.end();
       next = std::ranges::find_if(after, is_free)) {
    fitted.file += order_entry(next->first);
    after.erase(next);
  }
  for (const auto& entry : after) {
    const bool precedes_some = std::ranges::any_of(
        after, [&](const auto& other) { return other.second.contains(entry.first); });
    if (precedes_some) {
      fitted.tangled.push_back(entry.first);
    }
  }
  return fitted;
}

}  // namespace unknot::tool
