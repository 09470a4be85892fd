#include "footprint/session_probe.hpp"

#include <fmt/format.h>

#include "access.hpp"

namespace unknot::tool {
namespace {

Result probe_query(SteppedSession& session, const std::string& sql) {
  return detail::Access::result(session.run(sql).back(), {});
}

using KeysByAddress = std::multimap<std::pair<std::string, std::string>, Lock>;

void read_keys_of(SteppedSession& session, const Relation& table, const UniqueIndex& index,
                  const std::vector<std::string>& addresses, KeysByAddress& keys) {
  const std::string sql = fmt::format(
      "SELECT ctid, {}, unknot_row::text FROM ONLY {} AS unknot_row WHERE ctid = ANY "
      "('{{\"{}\"}}')",
      index.label_sql, table.sql, fmt::join(addresses, "\",\""));
  for (const Row row : probe_query(session, sql)) {
    const auto [address, label, text] =
        row.as<std::string, std::optional<std::string>, std::string>();
    if (label) {
      keys.emplace(std::pair{table.name, address}, Lock{.kind = Lock::Kind::unique_key,
                                                        .table = table.name,
                                                        .id = *label,
                                                        .index = index.name,
                                                        .row = text});
    }
  }
}

}  // namespace

std::map<std::string, std::int64_t> read_table_activity(SteppedSession& session,
                                                        const Relations& relations,
                                                        const Tables& tables) {
  std::vector<std::string> sums;
  for (const std::string& name : tables) {
    const Relation& table = *relations.by_name(name);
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

void read_inserted_keys(SteppedSession& session, const Relations& relations, bool uses_sequence,
                        Footprint& step) {
  std::map<std::string, std::vector<std::string>> addresses;
  for (const Lock& lock : step.locks) {
    if (!lock.address.empty()) {
      addresses[lock.table].push_back(lock.address);
    }
  }
  KeysByAddress keys;
  for (const auto& [name, of_table] : addresses) {
    const Relation& table = *relations.by_name(name);
    for (const UniqueIndex& index : relations.unique_indexes(table.oid)) {
      if (!index.uses_sequence || !uses_sequence) {
        read_keys_of(session, table, index, of_table, keys);
      }
    }
  }

  std::vector<Lock> locks;
  for (const Lock& lock : step.locks) {
    auto [key, end] = keys.equal_range({lock.table, lock.address});
    if (key == end) {
      locks.push_back(lock);
    }
    for (; key != end; ++key) {
      locks.push_back(key->second);
      locks.back().ordinal = lock.ordinal;
    }
  }
  step.locks = std::move(locks);
}

}  // namespace unknot::tool
