#include "monitor/server_lock.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "order/modes.hpp"
#include "values/advisory_label.hpp"
#include "values/utf8.hpp"

namespace unknot::monitor {
namespace {

// It starts from pg_locks, since a role that may not see a session cannot see that it waits either.
// The locks of a prepared transaction have no pid, and share a virtual transaction. A parallel
// apply worker has a leader too, but unlike a query's workers it holds its locks by itself.
constexpr std::string_view locks_sql = R"(
  WITH locks AS MATERIALIZED (SELECT * FROM pg_lock_status() WHERE mode <> 'SIReadLock'),
  prepared AS (
    SELECT virtualtransaction, gid FROM locks JOIN pg_prepared_xact() ON transaction = transactionid
    WHERE pid IS NULL)
  SELECT coalesce(leader_pid, locks.pid, 0) AS pid, coalesce(gid, '') AS gid, locktype, mode, granted,
         ROW(locktype, database, relation, page, tuple, virtualxid, transactionid, classid, objid, objsubid)::text AS tag,
         coalesce(database, 0) AS database, coalesce(relation, 0) AS relation,
         coalesce(database IN (0, (SELECT datid FROM pg_stat_get_activity(pg_backend_pid()))), false) AS is_here,
         page, tuple, coalesce(transactionid::text, virtualxid) AS transaction, classid, objid, objsubid, waitstart,
         CASE WHEN granted THEN '{}' ELSE pg_blocking_pids(coalesce(leader_pid, locks.pid)) END AS blockers
  FROM locks
  LEFT JOIN pg_stat_get_activity(NULL) AS activity
    ON activity.pid = locks.pid AND backend_type = 'parallel worker'
  LEFT JOIN prepared ON prepared.virtualtransaction = locks.virtualtransaction AND locks.pid IS NULL
  WHERE locks.pid IS DISTINCT FROM pg_backend_pid()
    AND ($1 OR NOT granted OR (EXISTS (SELECT FROM locks WHERE NOT granted) AND
           (locks.pid IS NULL OR locktype = 'tuple' OR (locktype = 'relation' AND mode <> 'AccessShareLock')))))";

std::string subject_of(const Row& row, const std::string& type) {
  const auto text = [&](const char* column) {
    return row.get<std::optional<std::string>>(column).value_or("");
  };
  if (type == "advisory") {
    return detail::advisory_label(row.get<std::uint32_t>("classid"),
                                  row.get<std::uint32_t>("objid"), row.get<int>("objsubid") == 2);
  }
  if (type == "tuple") {
    return fmt::format("({},{})", text("page"), text("tuple"));
  }
  if (type == "object") {
    return fmt::format("object {} of catalog {}", text("objid"), text("classid"));
  }
  if (type == "transactionid" || type == "virtualxid" || type == "spectoken") {
    return fmt::format("{}transaction {}", type == "virtualxid" ? "virtual " : "",
                       text("transaction"));
  }
  if (type == "applytransaction") {
    return "its partner in applying a replicated transaction";
  }
  return type == "relation" ? "" : fmt::format("a lock of type \"{}\"", type);
}

/// Logical replication's leader and its parallel workers take turns by way of locks. Such a wait
/// is blocking only if it leads to a wait of another kind.
void drop_ordinary_apply_waits(std::vector<ServerLock>& locks) {
  std::set<int> stuck;
  const auto is_stuck = [&](int pid) { return stuck.contains(pid); };
  const auto is_blocked = [&](const ServerLock& lock) {
    return lock.type == "applytransaction" ? std::ranges::any_of(lock.blockers, is_stuck)
                                           : !lock.blockers.empty();
  };
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const ServerLock& lock : locks) {
      has_grown = (is_blocked(lock) && stuck.insert(lock.pid).second) || has_grown;
    }
  }
  std::erase_if(
      locks, [&](const ServerLock& lock) { return !lock.blockers.empty() && !is_blocked(lock); });
}

}  // namespace

detail::Statement locks_query(bool all, std::source_location where) {
  return detail::bind({locks_sql, where}, all);
}

std::vector<ServerLock> locks_in(const Result& result) {
  std::vector<ServerLock> locks;
  locks.reserve(result.size());
  for (const Row row : result) {
    const auto type = row.get<std::string>("locktype");
    auto blockers = row.get<std::vector<int>>("blockers");
    std::ranges::sort(blockers);
    blockers.erase(std::ranges::unique(blockers).begin(), blockers.end());
    locks.push_back(
        {.pid = row.get<int>("pid"),
         .prepared_id = detail::valid_utf8(row.get<std::string>("gid")),
         .type = type,
         .tag = row.get<std::string>("tag"),
         .subject = subject_of(row, type),
         .mode = detail::server_mode(row.get<std::string>("mode")).value_or(TableLock::exclusive),
         .is_granted = row.get<bool>("granted"),
         .database = row.get<std::uint32_t>("database"),
         .relation = row.get<std::uint32_t>("relation"),
         .is_in_this_database = row.get<bool>("is_here"),
         .waiting_since = row.get<std::optional<Timestamp>>("waitstart"),
         .blockers = std::move(blockers)});
  }
  drop_ordinary_apply_waits(locks);
  return locks;
}

}  // namespace unknot::monitor
