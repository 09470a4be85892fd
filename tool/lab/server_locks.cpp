#include "lab/server_locks.hpp"

#include <algorithm>

#include "observe/lock_status.hpp"
#include "observe/wal.hpp"
#include "order/modes.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view server_locks_sql = R"(
  SELECT pid, locktype, mode, granted, relation, page, tuple, transactionid, classid, objid, objsubid
  FROM pg_catalog.pg_lock_status() WHERE pid = ANY ($1))";

void add_server_lock(const Row& row, const Catalog& catalog, ProcessLocks& process) {
  const auto type = row.get<std::string>("locktype");
  const auto mode_name = row.get<std::string>("mode");
  const bool granted = row.get<bool>("granted");
  const TableLock mode = table_mode_named(mode_name);
  const Relation* relation =
      catalog.by_oid(row.get<std::optional<std::uint32_t>>("relation").value_or(0));
  const Relation* table = relation != nullptr ? catalog.by_oid(relation->table) : nullptr;

  std::optional<Lock> lock;
  if (type == "transactionid" && granted && mode == TableLock::exclusive) {
    process.xids.push_back(row.get<std::uint32_t>("transactionid"));
  } else if (type == "transactionid" || type == "spectoken") {
    process.awaits_transaction = process.awaits_transaction || !granted;
  } else if (type == "virtualxid") {
    process.awaits_older_transaction = process.awaits_older_transaction || !granted;
  } else if (type == "advisory") {
    lock = Lock{.kind = Lock::Kind::advisory,
                .id = advisory_key_in(row),
                .mode = detail::as_advisory_lock(mode)};
  } else if (table == nullptr || table->kind == 't' || mode_name == "SIReadLock") {
    return;
  } else if (type == "tuple") {
    process.queued_row =
        Lock{.kind = Lock::Kind::row,
             .table = table->name,
             .id = '(' + row.get<std::string>("page") + ',' + row.get<std::string>("tuple") + ')',
             .mode = detail::as_row_lock(mode)};
  } else if (type == "relation") {
    lock = Lock{.kind = Lock::Kind::table, .table = table->name, .mode = mode};
  }
  if (lock) {
    process.locks.push_back(*lock);
    process.awaited = granted ? process.awaited : lock;
  }
}

}  // namespace

ServerLocks read_server_locks(Stepper& stepper, const Catalog& catalog,
                              const std::vector<int>& pids) {
  const auto results = stepper.ask(Batch{}.add(server_locks_sql, pids).add(wal_position_sql));
  ServerLocks found{.processes = std::vector<ProcessLocks>(pids.size()),
                    .wal_position = results[1].value<std::int64_t>()};
  for (const Row row : results[0]) {
    const auto place = std::ranges::find(pids, row.get<int>("pid")) - pids.begin();
    add_server_lock(row, catalog, found.processes.at(static_cast<std::size_t>(place)));
  }
  return found;
}

}  // namespace unknot::tool
