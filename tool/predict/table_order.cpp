#include "predict/table_order.hpp"

#include <algorithm>

#include "access.hpp"
#include "order/order_state.hpp"
#include "predict/describe.hpp"
#include "predict/trace.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

struct Succession {
  const Specimen* specimen;
  LockPlace held;
  LockPlace taken;
};

void add_successions(const LockTrace& trace, std::vector<Succession>& pairs) {
  std::map<std::string, Acquisition> held;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Acquisition& one : trace.acquisitions) {
    const Lock& lock = trace.specimen->at(one.place);
    const std::string name = lock.table.empty() ? ' ' + lock.id : lock.table;
    std::erase_if(held, [&](const auto& entry) { return entry.second.freed_in <= one.place.step; });
    for (const auto& [other, earlier] : held) {
      const bool is_sure =
          earlier.place.step < one.place.step || (earlier.is_ordered && one.is_ordered);
      if (other != name && one.can_wait && is_sure && seen.emplace(other, name).second) {
        pairs.push_back({trace.specimen, earlier.place, one.place});
      }
    }
    held.try_emplace(name, one);
  }
}

/// Each pair of tables or advisory keys that a transaction locks one after the other. Locks that
/// ordinary statements take on a table, and foreign keys on a row, count only if something
/// recorded conflicts with them.
std::vector<Succession> successions_in(const std::vector<const Specimen*>& specimens) {
  std::vector<LockTrace> traces;
  std::map<std::pair<Lock::Kind, std::string>, detail::Modes> all_modes;
  for (const Specimen* specimen : specimens) {
    if (specimen->sample->role == Sample::Role::application) {
      for (const Acquisition& one :
           traces.emplace_back(TraceMaker{Naming::as_seen}.trace_of(*specimen)).acquisitions) {
        detail::Modes& modes =
            all_modes[{specimen->at(one.place).kind, specimen->at(one.place).table}];
        modes = modes | one.modes;
      }
    }
  }
  std::vector<Succession> pairs;
  for (LockTrace& trace : traces) {
    std::erase_if(trace.acquisitions, [&](const Acquisition& one) {
      const Lock& lock = trace.specimen->at(one.place);
      return lock.kind == Lock::Kind::unique_key ||
             !one.modes.conflicts_with(all_modes.at({lock.kind, lock.table}));
    });
    add_successions(trace, pairs);
  }
  return pairs;
}

detail::TableName table_name_of(const std::string& table) {
  const std::size_t dot = table.find('.');
  return dot == std::string::npos ? detail::TableName{"", table}
                                  : detail::TableName{table.substr(0, dot), table.substr(dot + 1)};
}

detail::Resource resource_of(const detail::DeclaredOrder& declared, const Lock& lock) {
  if (lock.kind != Lock::Kind::advisory) {
    return declared.table(table_name_of(lock.table));
  }
  return lock.id.starts_with('(') ? detail::Resource{} : declared.advisory(std::stoll(lock.id));
}

std::string order_entry(const std::string& table) {
  const bool is_plain = table.find_first_of("\"# \t") == std::string::npos;
  return "table " + (is_plain ? table : table_name_of(table).sql()) + '\n';
}

}  // namespace

std::vector<OrderBreach> find_breaches(const std::vector<const Specimen*>& specimens,
                                       const LockOrder& order, const Recording& recording,
                                       Inliner& inliner) {
  const detail::DeclaredOrder& declared = detail::Access::state(order).declared;
  std::vector<OrderBreach> breaches;
  std::set<std::string> ids;
  for (const auto& [specimen, held, taken] : successions_in(specimens)) {
    const detail::Resource first = resource_of(declared, specimen->at(held));
    const detail::Resource second = resource_of(declared, specimen->at(taken));
    const std::string id = stable_id({"order", party_signature({specimen, held, taken})});
    if (first.is_declared() && second.rank < first.rank && ids.insert(id).second) {
      breaches.push_back({id, false, first.label, statement_text(*specimen, held.step, inliner),
                          second.label, statement_text(*specimen, taken.step, inliner),
                          source_of(*specimen->sample, recording)});
    }
  }
  return breaches;
}

FittedOrder fit_order(const std::vector<const Specimen*>& specimens) {
  std::map<std::string, std::set<std::string>> after;  // for each table, those that precede it
  for (const Specimen* specimen : specimens) {
    for (const Footprint& step : specimen->steps) {
      for (const Lock& lock : step.locks) {
        if (lock.kind == Lock::Kind::row && specimen->sample->role == Sample::Role::application) {
          after[lock.table];
        }
      }
    }
  }
  for (const auto& [specimen, held, taken] : successions_in(specimens)) {
    const std::string& first = specimen->at(held).table;
    const std::string& second = specimen->at(taken).table;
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
