#include "monitor/lock_namer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "order/modes.hpp"
#include "values/utf8.hpp"

namespace unknot::monitor {
namespace {

constexpr std::size_t most_tables_read = 10;

constexpr std::string_view tables_sql = R"(
  SELECT pg_class.oid, CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname,
         format('%I.%I', nspname, relname), relkind IN ('i', 'I', 'S', 't'),
         ARRAY(SELECT quote_ident(attname)
               FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[:indnkeyatts - 1])
               WHERE indrelid = pg_class.oid AND indisprimary ORDER BY attnum)
  FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
  WHERE pg_class.oid = ANY ($1::bigint[]::oid[]))";

/// format() calls a type's output function, where a cast could be anybody's code.
constexpr std::string_view keys_sql =
    "SELECT ctid::text, ARRAY[format('%L', {})] FROM ONLY {} WHERE ctid = ANY ($1::text[]::tid[])";

std::string condition_on(const std::vector<std::string>& columns, std::vector<std::string> values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::string& value = values[index];
    const bool is_number =
        value.size() > 2 && value.find_first_not_of("0123456789", 1) == value.size() - 1;
    value = columns.at(index) + " = " + (is_number ? value.substr(1, value.size() - 2) : value);
  }
  return detail::valid_utf8(fmt::format("{}", fmt::join(values, " AND ")));
}

}  // namespace

LockNamer::LockNamer(Probe& probe, const std::vector<ServerLock>& locks, pg::Deadline deadline) {
  read_tables(probe, locks, deadline);
  read_keys(probe, locks, deadline);
  for (const ServerLock& lock : locks) {
    const Table* table = table_of(lock);
    if (lock.type == "tuple" && lock.is_granted) {
      tuple_locks_[lock.pid] = &lock;
    } else if (lock.type == "relation" && table != nullptr && !table->is_index &&
               (lock.mode == TableLock::row_share || lock.mode == TableLock::row_exclusive)) {
      written_tables_[lock.pid].insert(table->name);
    }
  }
}

SeenLock LockNamer::describe(const ServerLock& lock) const {
  using detail::mode_name;
  SeenLock seen{.key = lock.subject, .mode = std::string{mode_name(lock.mode)}};
  if (lock.relation != 0) {
    const Table* table = table_of(lock);
    seen.table = table != nullptr ? table->name : fmt::format("OID {}", lock.relation);
  }
  if (lock.type == "relation") {
    seen.kind = SeenLock::Kind::table;
  } else if (lock.type == "advisory") {
    seen.kind = SeenLock::Kind::advisory;
    seen.mode = mode_name(detail::as_advisory_lock(lock.mode));
  } else if (lock.type == "tuple") {
    const auto key = row_keys_.find({lock.relation, lock.subject});
    seen.kind = SeenLock::Kind::row;
    seen.key = lock.is_in_this_database && key != row_keys_.end() ? key->second : lock.subject;
    seen.mode = mode_name(detail::as_row_lock(lock.mode));
  } else if (lock.type == "transactionid" || lock.type == "spectoken") {
    seen.kind = SeenLock::Kind::transaction;
    seen.mode.clear();
  }
  return seen;
}

SeenLock LockNamer::describe_wait(const ServerLock& lock) const {
  SeenLock seen = describe(lock);
  if (seen.kind != SeenLock::Kind::transaction) {
    return seen;
  }
  // The first in line for a row holds a tuple lock while it waits.
  if (const auto tuple = tuple_locks_.find(lock.pid); tuple != tuple_locks_.end()) {
    return describe(*tuple->second);
  }
  seen.table = lock.blockers.empty() ? "" : table_written_by_both(lock.pid, lock.blockers.front());
  return seen;
}

void LockNamer::read_tables(Probe& probe, const std::vector<ServerLock>& locks,
                            pg::Deadline deadline) {
  std::set<std::int64_t> oids;
  for (const ServerLock& lock : locks) {
    if (lock.relation != 0 && lock.is_in_this_database) {
      oids.insert(lock.relation);
    }
  }
  const std::vector<std::int64_t> wanted{oids.begin(), oids.end()};
  if (const auto found = wanted.empty()
                             ? std::nullopt
                             : probe.try_ask(detail::bind(tables_sql, wanted), deadline)) {
    for (const Row row : *found) {
      tables_[row.get<std::uint32_t>(0)] = {detail::valid_utf8(row.get<std::string>(1)),
                                            row.get<std::string>(2), row.get<bool>(3),
                                            row.get<std::vector<std::string>>(4)};
    }
  }
}

/// Only ACCESS EXCLUSIVE, held or awaited, would make the reading of a row wait.
void LockNamer::read_keys(Probe& probe, const std::vector<ServerLock>& locks,
                          pg::Deadline deadline) {
  std::map<std::uint32_t, std::set<std::string>> rows;
  for (const ServerLock& lock : locks) {
    const Table* table = table_of(lock);
    if (lock.type == "tuple" && table != nullptr && !table->key_columns.empty() &&
        (rows.size() < most_tables_read || rows.contains(lock.relation))) {
      rows[lock.relation].insert(lock.subject);
    }
  }
  for (const ServerLock& lock : locks) {
    if (lock.type == "relation" && lock.mode == TableLock::access_exclusive &&
        lock.is_in_this_database) {
      rows.erase(lock.relation);
    }
  }
  for (const auto& [relation, addresses] : rows) {
    const Table& table = tables_.at(relation);
    const std::string sql =
        fmt::format(keys_sql, fmt::join(table.key_columns, "), format('%L', "), table.sql_name);
    const std::vector<std::string> wanted{addresses.begin(), addresses.end()};
    if (const auto found = probe.try_ask(detail::bind(sql, wanted), deadline)) {
      for (const Row row : *found) {
        row_keys_[{relation, row.get<std::string>(0)}] =
            condition_on(table.key_columns, row.get<std::vector<std::string>>(1));
      }
    }
  }
}

const LockNamer::Table* LockNamer::table_of(const ServerLock& lock) const {
  const auto found = tables_.find(lock.relation);
  return lock.is_in_this_database && found != tables_.end() ? &found->second : nullptr;
}

/// Empty unless there is exactly one.
std::string LockNamer::table_written_by_both(int waiter, int blocker) const {
  std::vector<std::string> both;
  if (written_tables_.contains(waiter) && written_tables_.contains(blocker)) {
    std::ranges::set_intersection(written_tables_.at(waiter), written_tables_.at(blocker),
                                  std::back_inserter(both));
  }
  return both.size() == 1 ? both.front() : "";
}

}  // namespace unknot::monitor
