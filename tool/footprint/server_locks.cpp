#include "footprint/server_locks.hpp"

#include <algorithm>
#include <array>

#include "footprint/wal.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view server_locks_sql = R"(
  SELECT pid, locktype, mode, granted, relation, page, tuple, transactionid, classid, objid, objsubid
  FROM pg_catalog.pg_lock_status() WHERE pid = ANY ($1))";

/// A tuple lock stands in for a row lock while it is awaited, in a table lock's mode.
RowLock row_mode_of(TableLock stand_in) {
  if (stand_in <= TableLock::row_share) {
    return stand_in == TableLock::access_share ? RowLock::key_share : RowLock::share;
  }
  return stand_in == TableLock::exclusive ? RowLock::no_key_update : RowLock::update;
}

void add_server_lock(const Row& row, const Relations& relations, ProcessLocks& process) {
  const auto type = row.get<std::string>("locktype");
  const auto mode_name = row.get<std::string>("mode");
  const bool granted = row.get<bool>("granted");
  const TableLock mode = table_mode_named(mode_name);
  const Relation* relation =
      relations.by_oid(row.get<std::optional<std::uint32_t>>("relation").value_or(0));
  const Relation* table = relation != nullptr ? relations.by_oid(relation->table) : nullptr;

  std::optional<Lock> lock;
  if (type == "transactionid" && granted && mode == TableLock::exclusive) {
    process.xids.push_back(row.get<std::uint32_t>("transactionid"));
  } else if (type == "transactionid" || type == "spectoken") {
    process.awaits_transaction = process.awaits_transaction || !granted;
  } else if (type == "advisory") {
    lock = advisory_lock_in(row, mode);
  } else if (table == nullptr || table->kind == 't' || mode_name == "SIReadLock") {
    return;
  } else if (type == "tuple") {
    process.queued_row =
        Lock{.kind = Lock::Kind::row,
             .table = table->name,
             .id = '(' + row.get<std::string>("page") + ',' + row.get<std::string>("tuple") + ')',
             .mode = static_cast<int>(row_mode_of(mode))};
  } else if (type == "relation") {
    lock = Lock{.kind = Lock::Kind::table, .table = table->name, .mode = static_cast<int>(mode)};
  }
  if (lock) {
    process.locks.push_back(*lock);
    process.awaited = granted ? process.awaited : lock;
  }
}

}  // namespace

TableLock table_mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 8> names{
      "AccessShareLock", "RowShareLock",          "RowExclusiveLock", "ShareUpdateExclusiveLock",
      "ShareLock",       "ShareRowExclusiveLock", "ExclusiveLock",    "AccessExclusiveLock"};
  return static_cast<TableLock>(std::ranges::find(names, name) - names.begin());
}

Lock advisory_lock_in(const Row& row, TableLock mode) {
  const auto high = static_cast<std::int32_t>(row.get<std::uint32_t>("classid"));
  const auto low = static_cast<std::int32_t>(row.get<std::uint32_t>("objid"));
  const AdvisoryKey pair = AdvisoryKey::pair(high, low);
  return {.kind = Lock::Kind::advisory,
          .id = row.get<int>("objsubid") == 2 ? pair.to_string() : std::to_string(pair.number()),
          .mode = static_cast<int>(mode == TableLock::share ? AdvisoryLock::shared
                                                            : AdvisoryLock::exclusive)};
}

ServerLocks read_server_locks(Connection& connection, const Relations& relations,
                              const std::vector<int>& pids) {
  const auto results = connection.exec(Batch{}.add(server_locks_sql, pids).add(wal_position_sql));
  ServerLocks found{.processes = std::vector<ProcessLocks>(pids.size()),
                    .wal_position = results[1].value<std::int64_t>()};
  for (const Row row : results[0]) {
    const auto place = std::ranges::find(pids, row.get<int>("pid")) - pids.begin();
    add_server_lock(row, relations, found.processes.at(static_cast<std::size_t>(place)));
  }
  return found;
}

}  // namespace unknot::tool
