#include "confirm/checkpoint.hpp"

#include <fmt/format.h>

#include "confirm/rows.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view checkpoint_sql = R"(
  SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint,
         pg_snapshot_xmax(pg_current_snapshot())::xid::text)";

}  // namespace

Checkpoint::Checkpoint(Connection& keeper, Connection& wal, const Catalog& catalog)
    : keeper_(keeper), wal_(wal), sequences_(keeper, catalog) {
  keeper_.exec("BEGIN ISOLATION LEVEL REPEATABLE READ");
  std::tie(position_, first_new_xid_) =
      keeper_.exec(checkpoint_sql).row().as<std::int64_t, std::string>();
}

void Checkpoint::restore(Connection& control, const Catalog& catalog, std::uint32_t database) {
  std::map<const Relation*, std::vector<std::string>> overwritten;
  for (const HeapChange& change : read_wal(wal_, position_, WalScope::every_database)) {
    const Relation* table =
        change.database == database ? catalog.by_file_node(change.file_node) : nullptr;
    if (table == nullptr || table->kind != 'r' || change.kind == HeapChange::Kind::lock) {
      continue;
    }
    std::vector<std::string>& addresses = overwritten[table];
    if (change.kind == HeapChange::Kind::update || change.kind == HeapChange::Kind::erase) {
      addresses.push_back(change.address.text());
    }
  }
  std::string sql;
  for (const auto& [table, addresses] : overwritten) {
    // What a rolled-back transaction overwrote is still there.
    const FoundRows still_there = rows_at(control, *table, addresses);
    std::vector<const RowImage*> lost;
    const FoundRows old = rows_at(keeper_, *table, addresses);
    for (const auto& [address, row] : old) {
      if (!still_there.contains(address)) {
        lost.push_back(row.get());
      }
    }
    sql += fmt::format("DELETE FROM ONLY {} WHERE age(xmin) <= age('{}'::xid);", table->sql,
                       first_new_xid_);
    sql += insert_rows_sql(*table, lost);
  }
  keeper_.exec("ROLLBACK");
  change_quietly(control, sql);
  sequences_.restore_all(control);
}

}  // namespace unknot::tool
