#include "lab/session_probe.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "access.hpp"
#include "lab/keys.hpp"

namespace unknot::tool {
namespace {

Result probe_query(SteppedSession& session, const std::string& sql) {
  return detail::Access::result(session.run(sql).back(), {});
}

/// Has an entry for each row that was found.
using KeysByAddress = std::map<std::pair<std::string, std::string>, std::vector<Lock>>;

void read_keys_of(SteppedSession& session, const Relation& table,
                  const std::vector<UniqueIndex>& indexes,
                  const std::vector<std::string>& addresses, KeysByAddress& keys) {
  const std::string sql = fmt::format(
      R"(SELECT ctid, unknot_row::text, {} FROM ONLY {} AS unknot_row WHERE ctid = ANY ('{{"{}"}}'))",
      labels_sql(indexes), table.sql, fmt::join(addresses, R"(",")"));
  for (const Row row : probe_query(session, sql)) {
    const auto [address, text, labels] = row.as<std::string, std::string, KeyLabels>();
    keys[{table.name, address}] = keys_of_row(table, indexes, text, labels);
  }
}

}  // namespace

std::map<std::string, std::int64_t> read_table_activity(SteppedSession& session,
                                                        const Catalog& catalog,
                                                        const Tables& tables) {
  std::vector<std::string> sums;
  for (const std::string& name : tables) {
    const Relation& table = *catalog.by_name(name);
    std::string sum = fmt::format(
        "pg_catalog.pg_stat_get_xact_numscans({0}) + "
        "pg_catalog.pg_stat_get_xact_tuples_fetched({0})"
        " + pg_catalog.pg_stat_get_xact_tuples_inserted({0})",
        table.oid);
    for (const std::uint32_t index : table.indexes) {
      sum += fmt::format(" + pg_catalog.pg_stat_get_xact_numscans({})", index);
    }
    sums.push_back(std::move(sum));
  }
  const Row row = probe_query(session, fmt::format("SELECT {}", fmt::join(sums, ", "))).row();
  std::map<std::string, std::int64_t> activity;
  for (const std::string& name : tables) {
    activity.emplace(name, row.get<std::int64_t>(activity.size()));
  }
  return activity;
}

std::map<std::string, std::int64_t> read_last_values(SteppedSession& session,
                                                     const Catalog& catalog,
                                                     const Tables& sequences) {
  std::map<std::string, std::int64_t> values;
  for (const std::string& name : sequences) {
    const Result found = probe_query(
        session, fmt::format("SELECT coalesce(pg_catalog.pg_sequence_last_value({0}), 0) WHERE "
                             "pg_catalog.has_sequence_privilege({0}, 'SELECT, USAGE')",
                             catalog.by_name(name)->oid));
    if (!found.empty()) {
      values[name] = found.value<std::int64_t>();
    }
  }
  return values;
}

void read_inserted_keys(SteppedSession& session, const Catalog& catalog, const Tables& used,
                        Footprint& step) {
  std::map<std::string, std::vector<std::string>> addresses;
  for (const Lock& lock : step.locks) {
    if (!lock.address.empty()) {
      addresses[lock.table].push_back(lock.address);
    }
  }
  KeysByAddress keys;
  for (const auto& [name, of_table] : addresses) {
    const Relation& table = *catalog.by_name(name);
    std::vector<UniqueIndex> indexes = table.unique_indexes;
    std::erase_if(indexes, [&](const UniqueIndex& index) {
      return std::ranges::any_of(index.sequences, [&](std::uint32_t oid) {
        const Relation* sequence = catalog.by_oid(oid);
        return sequence != nullptr && used.contains(sequence->name);
      });
    });
    read_keys_of(session, table, indexes, of_table, keys);
  }

  std::vector<Lock> locks;
  for (const Lock& lock : step.locks) {
    const auto found = keys.find({lock.table, lock.address});
    for (const Lock& key : found != keys.end() ? found->second : std::vector{lock}) {
      locks.emplace_back(key).ordinal = lock.ordinal;
      locks.back().position = lock.position;
    }
  }
  step.locks = std::move(locks);
}

}  // namespace unknot::tool
