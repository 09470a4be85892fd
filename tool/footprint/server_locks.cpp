#include "footprint/server_locks.hpp"

#include <algorithm>

#include "footprint/wal.hpp"
#include "order/modes.hpp"
#include "values/advisory_label.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view server_locks_sql = R"(
  SELECT pid, locktype, mode, granted, relation, page, tuple, transactionid, classid, objid, objsubid
  FROM pg_catalog.pg_lock_status() WHERE pid = ANY ($1))";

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
  } else if (type == "virtualxid") {
    process.awaits_older_transaction = process.awaits_older_transaction || !granted;
  } else if (type == "advisory") {
    lock = advisory_lock_in(row, mode);
  } else if (table == nullptr || table->kind == 't' || mode_name == "SIReadLock") {
    return;
  } else if (type == "tuple") {
    process.queued_row =
        Lock{.kind = Lock::Kind::row,
             .table = table->name,
             .id = '(' + row.get<std::string>("page") + ',' + row.get<std::string>("tuple") + ')',
             .mode = static_cast<int>(detail::as_row_lock(mode))};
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
  return detail::server_mode(name).value_or(TableLock::access_share);
}

Lock advisory_lock_in(const Row& row, TableLock mode) {
  return {
      .kind = Lock::Kind::advisory,
      .id = detail::advisory_label(row.get<std::uint32_t>("classid"),
                                   row.get<std::uint32_t>("objid"), row.get<int>("objsubid") == 2),
      .mode = static_cast<int>(detail::as_advisory_lock(mode))};
}

ServerLocks read_server_locks(Stepper& stepper, const Relations& relations,
                              const std::vector<int>& pids) {
  const auto results = stepper.ask(Batch{}.add(server_locks_sql, pids).add(wal_position_sql));
  ServerLocks found{.processes = std::vector<ProcessLocks>(pids.size()),
                    .wal_position = results[1].value<std::int64_t>()};
  for (const Row row : results[0]) {
    const auto place = std::ranges::find(pids, row.get<int>("pid")) - pids.begin();
    add_server_lock(row, relations, found.processes.at(static_cast<std::size_t>(place)));
  }
  return found;
}

}  // namespace unknot::tool
